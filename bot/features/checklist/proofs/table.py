"""The table of proofs. mypy reports a `ProofKind` that has no row here."""

from typing import assert_never

from bot.features.checklist.proofs.approval import ApprovalProof
from bot.features.checklist.proofs.backend_jobs import BackendJobsProof
from bot.features.checklist.proofs.checks import ChecksProof
from bot.features.checklist.proofs.ciflow import CiflowProof
from bot.features.checklist.proofs.description import DescriptionProof
from bot.features.checklist.proofs.interface import Proof
from bot.features.checklist.proofs.label import LabelProof
from bot.features.checklist.proofs.manual import ManualProof
from bot.features.checklist.proofs.toolkit import ToolkitProof
from bot.features.checklist.proofs.workflow import WorkflowProof
from bot.features.checklist.rules.items import ProofKind


def proof_class(kind: ProofKind) -> type[Proof]:
    match kind:
        case ProofKind.JOBS:
            return BackendJobsProof
        case ProofKind.TOOLKIT:
            return ToolkitProof
        case ProofKind.CHECKS:
            return ChecksProof
        case ProofKind.CIFLOW:
            return CiflowProof
        case ProofKind.WORKFLOW:
            return WorkflowProof
        case ProofKind.APPROVAL:
            return ApprovalProof
        case ProofKind.MANUAL:
            return ManualProof
        case ProofKind.DESCRIPTION:
            return DescriptionProof
        case ProofKind.LABEL:
            return LabelProof
        case _:
            assert_never(kind)
