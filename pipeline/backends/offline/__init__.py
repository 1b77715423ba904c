"""The backend that needs no model: it picks sentences and key phrases, and answers from the request alone."""

from collections.abc import Callable
from typing import Any

from pipeline.backends.offline import capturing, extracting, judging, relevance, writing
from pipeline.model import requests
from pipeline.model.asking import JudgePage
from pipeline.model.backend import Response
from pipeline.model.capturing import Capture
from pipeline.model.prompts import Call
from pipeline.model.replies import Reply
from pipeline.model.transcribing import Transcribe, Transcript

_ANSWERS: dict[type, Callable[[Any], Reply]] = {
    requests.Extract: extracting.extract,
    requests.RollUp: writing.roll_up,
    requests.CompareNames: judging.compare_names,
    requests.Reconcile: judging.reconcile,
    requests.WritePart: writing.write_part,
    requests.WriteLead: writing.write_lead,
    requests.WriteConnection: writing.write_connection,
    requests.Verify: judging.verify,
    requests.SuggestQuestions: writing.suggest_questions,
    JudgePage: relevance.judge_page,
    Capture: capturing.capture,
    Transcribe: lambda request: Transcript(transcript=""),  # only a dry run asks
}


class OfflineBackend:
    def send(self, call: Call) -> Response:
        return Response(_ANSWERS[type(call.request)](call.request).model_dump_json())
