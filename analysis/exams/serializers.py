"""Request and response serializers for balance exams."""

from dataclasses import replace
from typing import Any

from django.utils.datastructures import MultiValueDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from analysis.exams.forms.exams import FilesForm
from analysis.exams.presenters.reports import build_problem_rows
from analysis.exams.services.corrections import DETAILS
from analysis.exams.services.exams import JOB_KIND, find_exams_sharing_signals
from analysis.jobs.api import LatestJobMixin
from analysis.models import Assessment
from analysis.models.exams import Exam, ExamFile
from analysis.posturography.choices import Outcome
from analysis.posturography.labels import TRACKING_FEATURES
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers import Axes
from analysis.posturography.readers.profiles import LengthUnit
from analysis.results.serializers import ResultBriefSerializer
from analysis.tables.encodings import ENCODINGS
from clinic.api.serializers import FiniteFloatField, StrictSerializer

STANDING_PROTOCOLS = [key for key, definition in PROTOCOLS.items() if definition.is_standing]


class ExamFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = ExamFile
        fields = ["id", "name", "size", "sha256"]


class FileProblemSerializer(serializers.Serializer):
    file = serializers.CharField()
    cause = serializers.CharField()
    kind = serializers.CharField()
    is_error = serializers.BooleanField(help_text="False for a copy or another test's file.")
    file_id = serializers.UUIDField(allow_null=True, help_text="Given where a device profile would mend it.")


class ExamRowSerializer(serializers.ModelSerializer):
    patient = serializers.UUIDField(source="episode.patient_id")
    awaits_analysis = serializers.BooleanField()

    class Meta:
        model = Exam
        fields = ["id", "patient", "episode", *DETAILS, "revision", "awaits_analysis", "withdrawal_reason"]


class ExamSerializer(LatestJobMixin, ExamRowSerializer):
    job_kind = JOB_KIND
    result = serializers.SerializerMethodField(help_text="Null until the latest change has been analysed.")
    problems = serializers.SerializerMethodField()
    files = ExamFileSerializer(many=True)
    choices = serializers.DictField(child=serializers.DictField())
    shares_signals_with = serializers.SerializerMethodField(
        help_text="Other exams that hold one of these recordings, perhaps under the wrong patient."
    )

    class Meta(ExamRowSerializer.Meta):
        fields = [
            *ExamRowSerializer.Meta.fields,
            *("job", "result", "problems", "files", "choices", "shares_signals_with"),
        ]

    @extend_schema_field(ResultBriefSerializer(allow_null=True))
    def get_result(self, exam: Exam) -> Any:
        current = exam.assessments.filter(status=Assessment.Status.CURRENT).defer(*Assessment.BULKY_FIELDS)
        result = None if exam.awaits_analysis else current.first()
        return result and ResultBriefSerializer(result).data

    @extend_schema_field(FileProblemSerializer(many=True))
    def get_problems(self, exam: Exam) -> Any:
        return FileProblemSerializer(build_problem_rows(exam, exam.problems), many=True).data

    def get_shares_signals_with(self, exam: Exam) -> list[str]:
        return [str(other.pk) for other in find_exams_sharing_signals(exam)]


class FilesBody(StrictSerializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), min_length=1, help_text="Files, or ZIPs of them."
    )
    only = serializers.CharField(required=False, help_text="Of several exams, the label of the one to keep.")
    encoding = serializers.ChoiceField([*ENCODINGS], required=False, help_text="Of text that is not Unicode.")

    def validate_files(self, uploads: list[Any]) -> Any:
        form = FilesForm({}, MultiValueDict({"files": uploads}))
        if not form.is_valid():
            raise serializers.ValidationError(list(map(str, form.errors["files"])))
        return form.cleaned_data["files"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        encoding = attrs.pop("encoding", "")
        attrs["files"] = [replace(file, encoding=encoding) for file in attrs["files"]]
        return attrs


class UploadBody(FilesBody):
    height_cm = FiniteFloatField(required=False, help_text="SOT scores need it.")
    examined_on = serializers.DateField(required=False, help_text="Else the date in the names, else today.")
    new_episode = serializers.BooleanField(default=False)


class TrackingBody(StrictSerializer):
    examined_on = serializers.DateField(required=False)

    def get_fields(self) -> dict[str, serializers.Field]:
        return super().get_fields() | {name: FiniteFloatField(min_value=0) for name in TRACKING_FEATURES}


class RevisionBody(StrictSerializer):
    revision = serializers.IntegerField(required=False, help_text="Refuse if the exam has changed since.")


class CorrectionBody(RevisionBody):
    examined_on = serializers.DateField()
    height_cm = FiniteFloatField(allow_null=True)
    target_size_cm = FiniteFloatField(allow_null=True)
    saccade_delay_ms = FiniteFloatField(allow_null=True)


class TrialChoiceBody(StrictSerializer):
    excluded = serializers.BooleanField(required=False)
    outcome = serializers.ChoiceField([outcome.value for outcome in Outcome], required=False)
    preferred = serializers.BooleanField(required=False, help_text="Use this one, of a trial's repeats.")
    protocol = serializers.ChoiceField(STANDING_PROTOCOLS, required=False)
    condition = serializers.IntegerField(min_value=1, max_value=6, required=False)
    trial = serializers.IntegerField(min_value=1, max_value=999, required=False)
    confirmed_unit = serializers.ChoiceField(
        [unit.value for unit in LengthUnit], required=False, help_text="A declared unit that was queried."
    )


class TrialsBody(RevisionBody):
    choices = serializers.DictField(
        child=TrialChoiceBody(), help_text="By the trial's `key` in the result. An empty choice clears it."
    )


class LayoutSerializer(serializers.Serializer):
    missing = serializers.ListField(child=serializers.CharField(), help_text="What the file does not say.")
    columns = serializers.ListField(child=serializers.CharField(), source="preview.columns")
    rows = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()), source="preview.rows"
    )


class ProfileBody(StrictSerializer):
    name = serializers.CharField(max_length=60, help_text="Of the device.")
    columns = serializers.DictField(
        child=serializers.CharField(max_length=200),
        required=False,
        help_text="A column's name or number for `x` and `y`, or `fz`, `mx` and `my`; and for any `time`.",
    )
    encoding = serializers.ChoiceField([*ENCODINGS], required=False, help_text="Of text that is not Unicode.")
    rate_hz = FiniteFloatField(required=False)
    units = serializers.ChoiceField([unit.value for unit in LengthUnit], required=False)
    axes = serializers.ChoiceField([axes.value for axes in Axes], required=False)
    protocol = serializers.ChoiceField(STANDING_PROTOCOLS, required=False)
