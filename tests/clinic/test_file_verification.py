import hashlib

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from clinic.stored_files import DamagedFileError, FileDamage, read_verified_file

CONTENT = b"0.01,0.2,0.3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.mark.parametrize("expected_sha256", [SHA256, None])
def test_intact_file_is_returned(expected_sha256):
    name = default_storage.save("verification/intact", ContentFile(CONTENT))
    assert read_verified_file(name, expected_sha256) == CONTENT


def test_each_kind_of_damage_has_its_code():
    emptied = default_storage.save("verification/emptied", ContentFile(b""))
    expected = {
        emptied: FileDamage.ALTERED,
        "verification/absent": FileDamage.MISSING,
        "verification": FileDamage.UNREADABLE,
    }
    for name, damage in expected.items():
        with pytest.raises(DamagedFileError) as raised:
            read_verified_file(name, SHA256)
        assert (raised.value.name, raised.value.damage) == (name, damage)
