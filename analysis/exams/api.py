from typing import Any

from django.core.exceptions import ValidationError
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.exams import serializers
from analysis.exams.serializers import ExamSerializer
from analysis.exams.services import corrections, exams
from analysis.exams.services.device_profiles import find_question, save_profile
from analysis.exams.services.originals import download_original
from analysis.models.exams import Exam, ExamFile
from clinic.api.patients import PatientScopedViewSet
from clinic.api.serializers import ReasonBody
from clinic.api.viewsets import PatientDataViewSet
from clinic.services.audit import Verb, audit
from questionnaires.api.parsers import UploadParser


class PatientExamViewSet(PatientScopedViewSet):
    serializer_class = ExamSerializer
    request_serializers = {"upload": serializers.UploadBody, "tracking": serializers.TrackingBody}
    response_serializers = {"exams": serializers.ExamRowSerializer}
    paginated_actions = {"exams"}

    @action(detail=True, parser_classes=[UploadParser])
    def exams(self, request: Request, **kwargs: Any) -> Response:
        """List the patient's balance exams."""
        queryset = Exam.objects.filter(episode__patient=self.get_object()).select_related("episode")
        return self.build_page_response(queryset)

    @extend_schema(responses={200: ExamSerializer, 201: ExamSerializer})
    @exams.mapping.post
    def upload(self, request: Request, **kwargs: Any) -> Response:
        """Upload one exam, which a job analyses. The same bytes again give the earlier exam, with a 200."""
        exam, created = exams.upload_exam(self.member, self.get_object(), **self.validated_data)
        return self.build_response(exam, status=201 if created else 200)

    @extend_schema(responses={200: ExamSerializer, 201: ExamSerializer})
    @action(detail=True, methods=["post"], url_path="tracking-numbers")
    def tracking(self, request: Request, **kwargs: Any) -> Response:
        """Store a target-tracking exam from the five numbers that another program computed."""
        examined_on = self.validated_data.pop("examined_on", None)
        exam, created = exams.enter_tracking_numbers(
            self.member, self.get_object(), self.validated_data, examined_on=examined_on
        )
        return self.build_response(exam, status=201 if created else 200)


@extend_schema_view(
    retrieve=extend_schema(description="Read an exam, with its job, its result and any file's problem.")
)
class ExamViewSet(RetrieveModelMixin, PatientDataViewSet[Exam]):
    queryset = Exam.objects.select_related("episode__patient")
    lookup_url_kwarg = "exam_id"
    serializer_class = ExamSerializer
    request_serializers = {
        "partial_update": serializers.CorrectionBody,
        "trials": serializers.TrialsBody,
        "files": serializers.FilesBody,
        "withdraw": ReasonBody,
    }

    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Correct an exam's details. A new result supersedes the old one."""
        exam = corrections.correct_exam(self.member, self.get_object(), **self.validated_data)
        return self.build_response(exam)

    @action(detail=True, methods=["post"])
    def trials(self, request: Request, **kwargs: Any) -> Response:
        """Exclude trials, mark falls, pick among repeats, or say which condition a trial is."""
        exam = corrections.choose_trials(self.member, self.get_object(), **self.validated_data)
        return self.build_response(exam)

    @action(detail=True, methods=["post"], parser_classes=[UploadParser])
    def files(self, request: Request, **kwargs: Any) -> Response:
        """Add files that were missing."""
        corrections.add_files(self.member, self.get_object(), **self.validated_data)
        return self.build_response(self.get_object())

    @action(detail=True, methods=["post"])
    def analyse(self, request: Request, **kwargs: Any) -> Response:
        """Analyse again: after a failed job, or with the clinic's present norms."""
        corrections.request_reanalysis(self.member, self.get_object())
        return self.build_response(self.get_object())

    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, **kwargs: Any) -> Response:
        """Mark the exam as entered in error, and withdraw its results."""
        corrections.withdraw_exam(self.member, self.get_object(), self.validated_data["reason"])
        return self.build_response(self.get_object())


class ExamFileViewSet(PatientDataViewSet[ExamFile]):
    queryset = ExamFile.objects.select_related("exam__episode")
    lookup_url_kwarg = "examfile_id"
    request_serializers = {"describe": serializers.ProfileBody}
    response_serializers = {"layout": serializers.LayoutSerializer, "describe": ExamSerializer}

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def retrieve(self, request: Request, **kwargs: Any) -> FileResponse:
        """Download an original, byte for byte."""
        return download_original(self.member, self.get_object())

    @action(detail=True)
    def layout(self, request: Request, **kwargs: Any) -> Response:
        """Preview a file that cannot be read until its layout is described."""
        audit(self.member, Verb.VIEW, self.get_object(), "layout")
        if layout := find_question(self.get_object()):
            return self.build_response(layout)
        raise ValidationError("This file does not need a device profile.")

    @layout.mapping.post
    def describe(self, request: Request, **kwargs: Any) -> Response:
        """Say how to read this file's exam, and later files of the same layout."""
        file, name = self.get_object(), self.validated_data.pop("name")
        save_profile(self.member, file, name, self.validated_data)
        return self.build_response(file.exam)
