"""The recommenders' settings."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    model_validator,
)

from simfair.errors import SimfairError, suggest
from simfair.settings.base import Settings, Share
from simfair.settings.source import FileFormat

Size = Annotated[int, Field(ge=1, le=2048)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Word = Annotated[str, Field(pattern=r"^[\w-]+$", strict=True)]
Parameter = StrictBool | Annotated[int, Field(strict=True)] | Annotated[float, Field(strict=True)] | Word

# Which of RecBole's models run here, and why the others do not.
GENERAL = (
    *("ADMMSLIM", "BPR", "CDAE", "ConvNCF", "DGCF", "DiffRec", "DMF", "EASE", "ENMF", "FISM", "ItemKNN"),
    *("LightGCN", "LINE", "MacridVAE", "MultiDAE", "MultiVAE", "NAIS", "NCEPLRec", "NeuMF", "NGCF", "NNCF"),
    *("SGL", "SimpleX", "SLIMElastic"),
)
SEQUENTIAL = (
    *("BERT4Rec", "Caser", "CORE", "FOSSIL", "FPMC", "GCSAN", "GRU4Rec", "HGN", "HRM", "LightSANs", "NARM"),
    *("NextItNet", "NPE", "RepeatNet", "SASRec", "SHAN", "SINE", "SRGNN", "STAMP", "TransRec"),
)
REFUSED = {
    "needs user or item features": ("DIEN", "DIN", "FDSA", "GRU4RecF", "SASRecF"),
    "needs a knowledge graph or pretrained vectors": ("GRU4RecKG", "KSR", "LDiffRec"),
    "needs a training loop or data layout of its own": ("FEARec", "NCL", "RaCT", "RecVAE", "S3Rec"),
    "calls a method that SciPy has dropped": ("GCMC", "SpectralCF"),
    "is a baseline that recommender=popular replaces": ("Pop", "Random"),
}


def known_model(given: str) -> str:
    """The model's name as RecBole spells it."""
    for name in GENERAL + SEQUENTIAL:
        if name.lower() == given.lower():
            return name
    for reason, names in REFUSED.items():
        if given.lower() in map(str.lower, names):
            raise SimfairError(
                f"RecBole's {given} cannot run here: it {reason}. Train it yourself and give its scores with "
                "recommender=scores, or choose another model, such as BPR or SASRec."
            )
    if given.lower() in ("buir", "kda", "tisasrec", "pd"):
        raise SimfairError(f"{given} is one of simfair's own models. Use recommender={given.lower()}.")
    raise SimfairError(
        f"{given!r} is not one of RecBole's general or sequential models. {suggest(given, GENERAL + SEQUENTIAL)}"
    )


class Trained(Settings):
    """What the training loop needs."""

    epochs: PositiveInt
    patience: Literal["auto"] | PositiveInt
    validation_users: PositiveInt
    batch_size: Literal["auto"] | PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    threads: Annotated[int, Field(ge=1, le=1024)]


class BuirSettings(Trained):
    name: Literal["buir"]
    embedding_size: Size
    momentum: Share


class Attentive(Trained):
    embedding_size: Size
    history: Size
    layers: Annotated[int, Field(ge=1, le=32)]
    heads: PositiveInt
    dropout: Dropout

    @model_validator(mode="after")
    def _heads_share_the_embedding(self) -> Self:
        if self.embedding_size % self.heads:
            raise ValueError(f"embedding_size={self.embedding_size} must be a multiple of heads={self.heads}")
        return self


class TisasrecSettings(Attentive):
    name: Literal["tisasrec"]
    max_interval: Annotated[int, Field(ge=1, le=100_000)]


class KdaSettings(Attentive):
    name: Literal["kda"]


class RecboleSettings(Trained):
    name: Literal["recbole"]
    model: Annotated[str, AfterValidator(known_model)]
    history: Size
    params: dict[Word, Parameter | list[Parameter]]


class PdSettings(Settings):
    name: Literal["pd"]
    score: Literal["pd", "pda"]
    gamma: NonNegativeFloat
    trend: NonNegativeFloat
    stages: Annotated[int, Field(ge=1, le=1000)]
    embedding_size: Size
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    penalty: NonNegativeFloat


class PopularSettings(Settings):
    name: Literal["popular"]


class ScoreColumns(Settings):
    user: str
    item: str
    score: str


class ScoresSettings(FileFormat):
    name: Literal["scores"]
    path: str
    columns: ScoreColumns


OwnModelSettings = BuirSettings | TisasrecSettings | KdaSettings
TorchSettings = OwnModelSettings | RecboleSettings
RecommenderSettings = Annotated[
    TorchSettings | PdSettings | PopularSettings | ScoresSettings, Field(discriminator="name")
]


def title(recommender: RecommenderSettings | None) -> str | None:
    """The name that its authors gave a model."""
    if recommender is None:
        return None
    own = {"buir": "BUIR", "tisasrec": "TiSASRec", "kda": "KDA", "pd": "PD"}
    return recommender.model if recommender.name == "recbole" else own.get(recommender.name, recommender.name)
