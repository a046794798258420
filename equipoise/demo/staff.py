from clinic.models import Clinic, Membership, Role, User

STAFF = {role.value: role for role in Role}
Staff = dict[Role, Membership]


def create_staff(clinic: Clinic, password_hash: str) -> Staff:
    """Create one user per role, with the role as the username."""
    staff = {}
    for username, role in STAFF.items():
        user = User.objects.create(
            username=username, first_name="Demo", last_name=role.label, password=password_hash
        )
        staff[role] = Membership.objects.create(user=user, clinic=clinic, roles=[role])
    return staff
