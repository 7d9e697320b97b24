"""The JSON of the API, from which its OpenAPI description is made."""

from typing import Literal

from pydantic import BaseModel, Field, StrictBool

from keras_skim.network.wire import MAX_TEXTS
from keras_skim.text.encoding import MAX_CHARS


class ReadRequest(BaseModel):
    """Texts to read, and what the caller's skim file says of itself."""

    texts: list[str] = Field(
        min_length=1,
        max_length=MAX_TEXTS,
        fail_fast=True,
        description=f"One text or many. The first {MAX_CHARS:,} code points of each are read.",
        examples=[["Not as bad as it looks."]],
    )
    model_id: str | None = Field(None, description="If it is not the server's, `stale` is true.")
    labels: list[str] | None = Field(
        None, fail_fast=True, description="If they are not the server's, in any order: a 409."
    )
    scores: StrictBool = Field(False, description="Add every label's probability to each result.")
    fallbacks: StrictBool = Field(
        False,
        description="Mark each text that the reader could not answer. Otherwise that is a 502.",
    )
    capture: StrictBool = Field(True, description="If false, the server does not keep these texts.")


class Reading(BaseModel):
    """What a local cascade answers for the text when it is escalated."""

    label: str = Field(description="The first of `labels`, or empty if there is none.")
    confidence: float = Field(ge=0, le=1)
    labels: list[str] = Field(description="The chosen labels, likeliest first.")
    familiarity: float | None = Field(ge=0, le=1, description="Null for a model from before 0.4.0.")
    scores: dict[str, float] | None = Field(None, description="If the request asked for them.")
    llm: bool | None = Field(None, description="Whether an LLM answered, if the model has one.")
    fallback: bool = Field(
        False, description="The reader gave no answer: this is the skim model's."
    )


class ReadResponse(BaseModel):
    """A result for each text, in order."""

    results: list[Reading]
    model_id: str
    stale: bool = Field(description="The caller's skim file is of another model. The results hold.")
    capture: bool = Field(False, description="The server keeps texts, unless a request declines.")


class ModelResponse(BaseModel):
    """The model that is served."""

    model_id: str
    format_version: int
    labels: list[str]
    multilabel: bool = False
    unknown: str | None = Field(None, description="The label that an unfamiliar text gets.")
    capture: bool = Field(description="The server keeps the texts that it is sent.")
    threshold: float = Field(description="A text is escalated when its gate is above this.")
    skim_sha256: str = Field(description="Of `/v1/skim.tflite`. In quotes, it is the file's ETag.")
    skim_bytes: int
    max_texts: int
    max_body_bytes: int


class Health(BaseModel):
    """The model is loaded and has read a text."""

    status: Literal["ok"]


class Problem(BaseModel):
    """Why a request was refused. It quotes nothing of the request."""

    detail: str
