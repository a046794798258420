from typing import Any

from django.core.exceptions import ValidationError
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.models.learning import FrozenCohort, ModelVersion
from analysis.pathways import get_starter_types
from analysis.registry import serializers
from analysis.registry.serializers import CohortSerializer, ModelSerializer
from analysis.registry.services import cohorts, lifecycle, training
from analysis.registry.services.monitoring import get_monitoring_metrics
from clinic.api.pagination import NumberedPagination
from clinic.api.viewsets import ClinicViewSet
from clinic.permissions import Action, is_permitted
from clinic.services.audit import Verb, audit, audit_clinic, audit_list


@extend_schema_view(retrieve=extend_schema(description="Read a cohort, with its job, counts and exclusions."))
class CohortViewSet(RetrieveModelMixin, ClinicViewSet[FrozenCohort]):
    queryset = FrozenCohort.objects.all()
    lookup_url_kwarg = "cohort_id"
    permission = Action.VIEW_MODELS
    serializer_class = CohortSerializer
    request_serializers = {"freeze": serializers.CohortBody, "train": serializers.TrainingBody}
    response_serializers = {"list": serializers.CohortRowSerializer, "train": ModelSerializer}

    def list(self, request: Request) -> Response:
        """List cohorts."""
        return self.build_page_response(cohorts.list_cohorts(self.member))

    @extend_schema(responses={201: CohortSerializer})
    @action(detail=False, methods=["post"], permission=Action.RESEARCH)
    def freeze(self, request: Request) -> Response:
        """Freeze a cohort of the results that have confirmed diagnoses. A job fills it."""
        return self.build_response(cohorts.freeze_cohort(self.member, **self.validated_data), status=201)

    @action(detail=True, methods=["post"], permission=Action.RESEARCH)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop freezing."""
        cohorts.cancel_freezing(self.member, self.get_object())
        return self.build_response(self.get_object())

    @extend_schema(responses={201: ModelSerializer})
    @action(detail=True, methods=["post"], permission=Action.RESEARCH)
    def train(self, request: Request, **kwargs: Any) -> Response:
        """Train and validate a model on this cohort, as a job."""
        model = training.start_training(self.member, self.get_object(), **self.validated_data)
        return self.build_response(model, status=201)


class ModelFilter(filters.FilterSet):
    cohort = filters.UUIDFilter()

    class Meta:
        model = ModelVersion
        fields = ["state", "slot"]


class ModelScopedViewSet(ClinicViewSet[ModelVersion]):
    queryset = ModelVersion.objects.select_related("cohort").defer("report")
    lookup_url_kwarg = "model_id"
    permission = Action.VIEW_MODELS


@extend_schema_view(
    list=extend_schema(description="List trained models."),
    retrieve=extend_schema(
        description="Read a model, with its job, its history and the moves that are open."
    ),
)
class ModelViewSet(ListModelMixin, RetrieveModelMixin, ModelScopedViewSet):
    serializer_class = ModelSerializer
    request_serializers = {"moves": serializers.MoveBody}
    response_serializers = {"list": serializers.ModelRowSerializer}
    filterset_class = ModelFilter

    @action(detail=True, methods=["post"])
    def moves(self, request: Request, **kwargs: Any) -> Response:
        """Approve, shadow, discard, retire or recall. Each move needs its own role."""
        transition, reason = self.validated_data["move"], self.validated_data["reason"]
        model = lifecycle.apply_transition(self.member, self.get_object(), transition, reason=reason)
        return self.build_response(model)

    @action(detail=True, methods=["post"], permission=Action.RESEARCH)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop training."""
        training.cancel_training(self.member, self.get_object())
        return self.build_response(self.get_object())

    @extend_schema(responses={201: ModelSerializer})
    @action(detail=True, methods=["post"], permission=Action.RESEARCH)
    def refit(self, request: Request, **kwargs: Any) -> Response:
        """Train a new draft with the same cohort and settings."""
        return self.build_response(training.refit_model(self.member, self.get_object()), status=201)

    @action(detail=True, serializer_class=serializers.ReportSerializer)
    def report(self, request: Request, **kwargs: Any) -> Response:
        """Read the validation report."""
        model = self._get_trained_model()
        audit(self.member, Verb.EXPORT, model, "report")
        return self.build_response({"model": model, "report": model.report})

    @action(detail=True, permission=Action.RESEARCH, serializer_class=serializers.ReportSerializer)
    def predictions(self, request: Request, **kwargs: Any) -> Response:
        """Read the report with each row's out-of-fold prediction. Rows and people are numbered."""
        model = self._get_trained_model()
        return self.build_response(
            {"model": model, "report": training.export_predictions(self.member, model)}
        )

    def _get_trained_model(self) -> ModelVersion:
        model = self.get_object()
        if model.state == ModelVersion.State.TRAINING or not model.report:
            raise ValidationError("This model has no report, because its training has not finished.")
        return model


class ModelUseViewSet(ModelScopedViewSet):
    response_serializers = {
        "starters": serializers.StartersSerializer,
        "monitoring": serializers.MonitoringSerializer,
        "results": serializers.AffectedResultSerializer,
    }
    paginated_actions = {"results"}

    def _get_monitoring_metrics(self, test: str, model: ModelVersion | None = None) -> dict[str, object]:
        metrics = get_monitoring_metrics(self.member, test, model)
        counts = {"declines": dict(metrics["declines"]), "left_out": dict(metrics["left_out"])}
        return {**metrics, **counts, "is_simulated": self.member.clinic.is_simulated}

    @action(detail=False, url_path="starters/monitoring")
    def starters(self, request: Request) -> Response:
        """Read how the starter models do in use."""
        audit_clinic(self.member, Verb.VIEW, "monitoring", "starter models")
        return self.build_response({test: self._get_monitoring_metrics(test) for test in get_starter_types()})

    @action(detail=True)
    def monitoring(self, request: Request, **kwargs: Any) -> Response:
        """Read how the model does in use."""
        model = self.get_object()
        audit(self.member, Verb.VIEW, model, "monitoring")
        return self.build_response(self._get_monitoring_metrics(model.cohort.test, model))

    # A cursor would disclose a result's `created_at` to a researcher, so pages are numbered.
    @action(detail=True, pagination_class=NumberedPagination)
    def results(self, request: Request, **kwargs: Any) -> Response:
        """List every result that showed the model's opinion. Only a clinician is told whose each is."""
        scores = lifecycle.get_displayed_scores(self.get_object()).order_by("-created_at")
        return self.build_page_response(scores.values_list("assessment", flat=True))

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Return the assessments for one page of the ids in `queryset`, audited if they identify patients."""
        results = lifecycle.list_results(super().paginate_queryset(queryset) or [])
        if is_permitted(self.member, Action.CARE):
            audit_list(self.member, results, "a model's results")
        return results
