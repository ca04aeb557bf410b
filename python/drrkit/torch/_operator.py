"""What autograd and torch.compile need of each of the library's operators."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

is_compiling = torch.compiler.is_compiling
_count_dispatch_modes = torch._C._len_torch_dispatch_stack

Tensors = Sequence[Tensor | None]
Description = tuple[list[int], float, list[str]]


def is_traced() -> bool:
    """Whether torch records the operators that are called, and so has to see drrkit's."""
    return is_compiling() or _count_dispatch_modes() > 0


class Operator:
    """A call of the library, with the arguments that are not tensors.

    Its first input is a live volume or None. No derivative reads that volume's values again, so they may
    change before the backward pass. The other inputs are saved.
    """

    kinds: ClassVar[dict[str, type["Operator"]]] = {}

    is_linear: ClassVar[bool] = False
    """In its first input. It then has one output, and a transpose."""
    saves_first: ClassVar[bool] = False
    """Its first input is no live volume, and the derivatives in the others read it in place of a record."""
    differentiable = 1
    """This many outputs have gradients, and they come first."""

    def __init_subclass__(cls) -> None:
        Operator.kinds[cls.__name__] = cls

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        """The outputs, and last the record that the derivatives read, or None."""
        raise NotImplementedError

    def reads_record(self, others: Sequence[Tensor | None]) -> bool:
        """Whether the gradients do, of those inputs after the first that require one."""
        return True

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        """From the outputs' gradients and then the inputs, to the gradients of the inputs that are wanted.

        Autograd sums those of a matrix that the views share.
        """
        raise NotImplementedError

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        """From the inputs' tangents, of which any may be None, and then the inputs, to the outputs' tangents.

        A linear operator leaves out its first input's share.
        """
        raise NotImplementedError

    def transposed(self, first: Tensor) -> "Operator":
        raise NotImplementedError

    def vmap(self, count: int, stacked: Sequence[bool], /, *inputs: Any) -> Tensor | None:
        """A linear operator's output for `count` calls at once, or None if they must be made one by one.

        The inputs that are `stacked` have an axis more in front, as the result has.
        """
        return None

    def describe(self) -> Description:
        """Itself in what torch's dispatcher can carry, for `revive`."""
        raise NotImplementedError

    @classmethod
    def revive(cls, numbers: list[int], sdd: float, words: list[str]) -> "Operator":
        raise NotImplementedError

    def launch(self, step: str, inputs: Tensors, outputs: Tensors) -> None:
        """Calls the method named `step`, which fills the outputs, with the inputs and then the outputs.

        Only a traced call goes through the dispatcher, since that costs more than a small render does.
        """
        if is_traced():
            present = [each for each in outputs if each is not None]
            is_present = [each is not None for each in outputs]
            numbers, sdd, words = self.describe()
            # One line, because some versions of inductor copy it into a comment.
            text = ",".join([type(self).__name__, step, *words])
            torch.ops.drrkit.launch(list(inputs), present, is_present, numbers, sdd, text)
        else:
            getattr(self, step)(*inputs, *outputs)


def _launch(
    inputs: Tensors, present: Tensors, is_present: list[bool], numbers: list[int], sdd: float, text: str
) -> None:
    kind, step, *words = text.split(",")
    outputs = iter(present)
    operator = Operator.kinds[kind].revive(numbers, sdd, words)
    getattr(operator, step)(*inputs, *[next(outputs) if each else None for each in is_present])


torch.library.custom_op(
    "drrkit::launch",
    _launch,
    mutates_args=["present"],
    schema="(Tensor?[] inputs, Tensor(a!)[] present, bool[] is_present, "
    "SymInt[] numbers, float sdd, str text) -> ()",
).register_fake(lambda *arguments: None)
