"""What scenarios and other settings are built from."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_serializer

Number = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]
Positive = Annotated[float, Field(strict=True, gt=0, le=1e9)]
NotNegative = Annotated[float, Field(strict=True, ge=0, le=1e9)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class WithOptions(Section):
    @model_serializer(mode="wrap")
    def _without_unused_options(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Checkpoints and studies are known by this dump, so what is not used stays out of it."""
        fields = type(self).model_fields
        return {
            key: value
            for key, value in dump(self).items()
            if getattr(self, key) != fields[key].get_default(call_default_factory=True)
        }
