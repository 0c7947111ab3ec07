"""Translates routines, which are plain and typed Python, into LLVM's text.

A routine has integers, floats, booleans and structs; `if`, `while`, and `for` over a range or a Vec; and calls to other
such functions, though not to itself. A variable keeps the type of its first value. `//` and `%` are for operands that
are not negative, and `and` and `or` give booleans. Any other name is read once, as a constant.

Numba takes the same code, but needs about twenty times as long to compile it. Every new machine would wait for that
before its first tree, and every edited rule file before its first search.
"""

import ast
import builtins
import linecache
import math
import struct
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, NamedTuple, TypeVar

from deduce.machine import records
from deduce.machine.records import FORMATS, Call, Int32, Record, Struct, Vec, shared_kind, slot_of

_Function = Callable[..., Any]

_IN_MEMORY: dict[Any, str] = {int: "i64", float: "double", bool: "i8", Int32: "i32"}
_IN_REGISTERS: dict[Any, str] = {int: "i64", float: "double", bool: "i1", None: "void"}
_ON_INTEGERS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "ashr",
}  # fmt: skip
_ON_FLOATS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
# For integers, and for floats.
_COMPARISONS = {
    ast.Eq: ("eq", "oeq"), ast.NotEq: ("ne", "une"), ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"), ast.Gt: ("sgt", "ogt"), ast.GtE: ("sge", "oge"),
}  # fmt: skip
_FROM_C: dict[Any, str] = {
    math.exp: "exp",
    math.log: "log",
    math.log1p: "log1p",
    math.expm1: "expm1",
    math.floor: "floor",
}
_PRELUDE = """declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyObject_CallMethod(i64, ptr, ptr, ...)
declare void @Py_DecRef(ptr)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare double @llvm.fabs.f64(double)
!0 = !{!"routines"}"""


class _Value(NamedTuple):
    """A struct's value is its address."""

    kind: Any
    text: str

    def __str__(self) -> str:
        return f"{_type_of(self.kind)} {self.text}"


class _Place(NamedTuple):
    """Places with different tags never overlap, so LLVM need not read one again after a store to another."""

    kind: Any
    address: str
    tag: str = ""


_SMALL = 60  # lines, in a function that is inlined even by a quick compile


class _Signature(NamedTuple):
    callee: str
    parameters: list[Any]
    result: Any
    may_fail: bool
    inlined: int = 0  # the lines that a call adds


def translated(owner: type[Record], routines: Mapping[str, _Function], virtuals: Mapping[str, _Function]) -> str:
    module = _Module()
    for name, method in routines.items():
        module.entry(f"routine.{name}", module.function(method, owner))
    for name, method in virtuals.items():
        module.lines.append(f'@"virtual.{name}" = alias ptr, ptr {module.function(method, owner).callee}')
    return "\n".join([*module.declarations, *module.lines])


def _type_of(kind: Any) -> str:
    return _IN_REGISTERS.get(kind, "ptr")


def _kinds_of(function: _Function, owner: Any) -> tuple[list[Any], Any]:
    """Gives the kinds of the parameters and of the result. `owner` is the class of a method's first."""

    def resolved(kind: Any) -> Any:
        kind = owner.ELEMENT if isinstance(kind, TypeVar) else kind
        return int if kind == Int32 else kind

    code, annotations = function.__code__, function.__annotations__
    names = code.co_varnames[: code.co_argcount]
    return [resolved(annotations.get(name, owner)) for name in names], resolved(annotations["return"])


@cache
def _definitions_in(file: str) -> dict[int, ast.FunctionDef]:
    """Gives a file's functions by their first lines, which may be those of their decorators."""
    nodes = ast.parse("".join(linecache.getlines(file)), file).body
    nodes += [inner for node in nodes if isinstance(node, ast.ClassDef) for inner in node.body]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return {(node.decorator_list[0] if node.decorator_list else node).lineno: node for node in functions}


class _Module:
    def __init__(self) -> None:
        self.declarations, self.lines = {_PRELUDE: None}, list[str]()
        self._functions: dict[tuple[_Function, Any], _Signature] = {}
        self._tags: dict[object, int] = {}
        self._serials = count()

    def function(self, function: _Function, owner: Any = None) -> _Signature:
        """Translates a function, unless that has been done. Each kind of Vec has its own copy of a method."""
        if (function, owner) not in self._functions:
            parameters, result = _kinds_of(function, owner)
            callee = f'@"{function.__qualname__}.{next(self._serials)}"'
            writer = _Writer(self, function, result)
            arguments = [_Value(kind, f"%argument.{place}") for place, kind in enumerate(parameters)]
            if hasattr(function, "is_hook"):
                writer.call_python(function.__name__, arguments)
            else:
                writer.body(arguments)
            is_rare = hasattr(function, "is_hook") or hasattr(function, "is_rare")
            size = 0 if is_rare else writer.size
            traits = "cold noinline" if is_rare else "alwaysinline" if size <= _SMALL else "inlinehint"
            listed = ", ".join(["ptr %call", *map(str, arguments)])
            self.lines += writer.finished(f"define internal {_type_of(result)} {callee}({listed}) nounwind {traits}")
            self._functions[function, owner] = _Signature(
                callee, parameters, result, writer.may_fail, size if size <= _SMALL else 0
            )
        return self._functions[function, owner]

    def entry(self, name: str, inner: _Signature) -> None:
        """Writes the function that Python calls. After a failure, ctypes finds the exception that a hook has set."""
        writer = _Writer(self, records.routine, inner.result)
        arguments = [_Value(kind, f"%argument.{place}") for place, kind in enumerate(inner.parameters)]
        writer.slots.append(f"%call = alloca [{Call.BYTES} x i8], align 8")
        call = _Value(Call, "%call")
        writer.zero(call)
        writer.store(writer.field(call, "record"), arguments[0])
        writer.release_python()
        result = writer.invoke(inner._replace(may_fail=False), arguments)
        writer.resume_python()
        writer.leave(result)
        listed = ", ".join(map(str, arguments))
        returned = "zeroext i1" if inner.result is bool else _type_of(inner.result)
        self.lines += writer.finished(f'define {returned} @"{name}"({listed})')

    def tag(self, key: object) -> str:
        if key not in self._tags:
            self._tags[key] = number = 2 * len(self._tags) + 1
            self.lines.append(f'!{number} = !{{!"place {number}", !0, i64 0}}')
            self.lines.append(f"!{number + 1} = !{{!{number}, !{number}, i64 0}}")
        return f", !tbaa !{self._tags[key] + 1}"

    def string(self, text: str) -> str:
        name = f"@text.{next(self._serials)}"
        self.lines.append(f'{name} = private constant [{len(text) + 1} x i8] c"{text}\\00"')
        return name


class _Writer:
    """Writes one function."""

    def __init__(self, module: _Module, function: _Function, result: Any) -> None:
        self._module, self._function, self._result = module, function, result
        self.slots: list[str] = []
        self._lines: list[str] = []
        self._serials = count()
        self._variables: dict[str, _Place] = {}
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self.may_fail = False
        self._inlined = 0

    @property
    def size(self) -> int:
        return len(self._lines) + self._inlined

    # Instructions and blocks.

    def finished(self, heading: str) -> list[str]:
        nothing = "ret void" if self._result is None else f"ret {_type_of(self._result)} zeroinitializer"
        return [heading + " {", *self.slots, *self._lines, "br label %failed", "failed:", nothing, "}"]

    def _emit(self, instruction: str, kind: Any = None) -> _Value:
        name = f"%v{next(self._serials)}"
        self._lines.append(instruction if kind is None else f"{name} = {instruction}")
        return _Value(kind, name)

    def _label(self) -> str:
        return f"b{next(self._serials)}"

    def _go(self, target: str, then_start: str | None = None) -> None:
        self._lines += f"br label %{target}", f"{then_start or self._label()}:"

    def _go_on_if(self, condition: _Value, otherwise: str) -> None:
        self._lines += (
            f"br {self._as(bool, condition)}, label %{(following := self._label())}, label %{otherwise}",
            f"{following}:",
        )

    @contextmanager
    def _when(self, condition: _Value) -> Iterator[None]:
        self._go_on_if(condition, after := self._label())
        yield
        self._go(after, after)

    def _not(self, value: _Value) -> _Value:
        return self._emit(f"xor {self._as(bool, value)}, true", bool)

    def leave(self, value: _Value) -> None:
        self._lines += (
            "ret void" if self._result is None else f"ret {self._as(self._result, value)}",
            f"{self._label()}:",
        )

    def _as(self, kind: Any, value: _Value) -> _Value:
        """Makes the conversions that Python makes without being asked."""
        if value.kind is kind or (kind not in FORMATS and issubclass(value.kind, kind)):
            return value
        if kind is bool and value.kind is int:
            return self._emit(f"icmp ne {value}, 0", bool)
        if kind is bool and value.kind is float:
            return self._emit(f"fcmp une {value}, 0.0", bool)
        if kind is bool and issubclass(value.kind, Vec):
            return self._as(bool, self.load(self.field(value, "size")))
        if kind is int and value.kind is bool:
            return self._emit(f"zext {value} to i64", int)
        if kind is float and value.kind in (int, bool):
            return self._emit(f"sitofp {self._as(int, value)} to double", float)
        raise TypeError(f"{value.kind} stands where {kind} is needed")

    # Memory.

    def _slot(self, kind: Any) -> _Place:
        """Gives a new variable. One for a struct holds its address."""
        name = f"%v{next(self._serials)}"
        self.slots.append(f"{name} = alloca {_IN_MEMORY.get(kind, 'ptr')}")
        return _Place(kind if kind in FORMATS else records.Shared[kind], name)  # type: ignore[misc]

    def field(self, owner: _Value, name: str) -> _Place:
        field = owner.kind.FIELDS[name]
        address = self._emit(f"getelementptr inbounds i8, {owner}, i64 {field.offset}", Struct)
        return _Place(field.kind, address.text, self._module.tag((field.owner, name)))

    def _element(self, vec: _Value, index: _Value) -> _Place:
        index = self._as(int, index)
        if records.CHECKS_BOUNDS:
            size = self.load(self.field(vec, "size"))
            with self._when(self._emit(f"icmp uge {index}, {size.text}", bool)):
                record = self.load(self.field(_Value(Call, "%call"), "record"))
                self.invoke(self._module.function(Record.leave_bounds, Record), [record, index, size])
        start = self._emit(f"inttoptr {self.load(self.field(vec, 'address'))} to ptr", Struct)
        address = self._emit(f"getelementptr inbounds [{vec.kind.EACH} x i8], {start}, {index}", Struct)
        return _Place(vec.kind.ELEMENT, address.text, self._module.tag(vec.kind.ELEMENT))

    def load(self, place: _Place) -> _Value:
        if target := shared_kind(place.kind):
            return self._emit(f"load ptr, ptr {place.address}{place.tag}", target)
        if place.kind not in FORMATS:
            return _Value(place.kind, place.address)
        stored = _IN_MEMORY[place.kind]
        value = self._emit(f"load {stored}, ptr {place.address}{place.tag}", place.kind)
        if place.kind is bool:
            return self._emit(f"icmp ne i8 {value.text}, 0", bool)
        return self._emit(f"sext i32 {value.text} to i64", int) if place.kind == Int32 else value

    def store(self, place: _Place, value: _Value) -> None:
        if target := shared_kind(place.kind):
            stored = str(self._as(target, value))
        elif place.kind not in FORMATS:
            for name in place.kind.FIELDS:
                self.store(self.field(self.load(place), name), self.load(self.field(self._as(place.kind, value), name)))
            return
        elif place.kind is bool:
            stored = "i8 " + self._emit(f"zext {self._as(bool, value)} to i8", bool).text
        elif place.kind == Int32:
            stored = "i32 " + self._emit(f"trunc {self._as(int, value)} to i32", int).text
        else:
            stored = str(self._as(place.kind, value))
        self._emit(f"store {stored}, ptr {place.address}{place.tag}")

    def zero(self, owner: _Value) -> None:
        for name, field in owner.kind.FIELDS.items():
            place = self.field(owner, name)
            self._emit(f"store {_IN_MEMORY.get(field.kind, 'ptr')} zeroinitializer, ptr {place.address}{place.tag}")

    def _place(self, node: ast.expr, kind: Any = None) -> _Place:
        """A variable that is new takes this kind."""
        match node:
            case ast.Name(name):
                self._variables[name] = self._variables.get(name) or self._slot(kind)
                return self._variables[name]
            case ast.Attribute(owner, name):
                return self.field(self._value(owner), name)
            case ast.Subscript(vec, index):
                return self._element(self._value(vec), self._value(index))
        raise TypeError(f"cannot assign to {ast.unparse(node)}")

    # Calls.

    def release_python(self) -> None:
        thread = self._emit(f"ptrtoint {self._emit('call ptr @PyEval_SaveThread()', Struct)} to i64", int)
        self.store(self.field(_Value(Call, "%call"), "thread"), thread)

    def resume_python(self) -> None:
        thread = self.load(self.field(_Value(Call, "%call"), "thread"))
        self._emit(f"call void @PyEval_RestoreThread({self._emit(f'inttoptr {thread} to ptr', Struct)})")

    def call_python(self, name: str, arguments: Sequence[_Value]) -> None:
        record, *numbers = arguments
        method, formats = self._module.string(name), self._module.string("L" * len(numbers))
        listed = [
            str(self.load(self.field(record, "python_object"))),
            f"ptr {method}, ptr {formats}",
            *map(str, numbers),
        ]
        self.resume_python()
        result = self._emit(f"call ptr (i64, ptr, ptr, ...) @PyObject_CallMethod({', '.join(listed)})", Struct)
        self.store(self.field(_Value(Call, "%call"), "has_failed"), self._emit(f"icmp eq {result}, null", bool))
        self._emit(f"call void @Py_DecRef({result})")
        self.release_python()
        self.may_fail = True

    def invoke(self, function: _Signature, arguments: Sequence[_Value]) -> _Value:
        converted = [self._as(kind, value) for kind, value in zip(function.parameters, arguments, strict=True)]
        result = self._call_c(function.callee, [_Value(Call, "%call"), *converted], function.result)
        self._inlined += function.inlined
        if function.may_fail:
            self.may_fail = True
            self._go_on_if(self._not(self.load(self.field(_Value(Call, "%call"), "has_failed"))), "failed")
        return result

    def _call_c(self, callee: str, arguments: Sequence[_Value], result: Any) -> _Value:
        return self._emit(f"call {_type_of(result)} {callee}({', '.join(map(str, arguments))})", result)

    def _call_by_name(self, name: str, arguments: Sequence[_Value], result: Any) -> _Value:
        listed = ", ".join(_type_of(argument.kind) for argument in arguments)
        self._module.declarations[f"declare {_type_of(result)} @{name}({listed})"] = None
        return self._call_c(f"@{name}", arguments, result)

    def _call(self, node: ast.Call) -> _Value:
        if isinstance(node.func, ast.Attribute) and not self._is_constant(node.func):
            return self._call_method(self._value(node.func.value), node.func.attr, list(map(self._value, node.args)))
        function, arguments = self._constant(node.func), list(map(self._value, node.args))
        if isinstance(function, type) and issubclass(function, Struct):
            return self._new(function, node.keywords)
        if function in _FROM_C:
            return self._call_by_name(_FROM_C[function], [self._as(float, arguments[0])], float)
        if hasattr(function, "is_external"):
            return self._call_by_name(function.__name__, arguments, function.__annotations__["return"])
        if hasattr(function, "is_primitive") or not hasattr(function, "__code__"):
            return self._primitive(function, arguments)
        return self.invoke(self._module.function(function), arguments)

    def _call_method(self, owner: _Value, name: str, arguments: list[_Value]) -> _Value:
        defining = next(kind for kind in owner.kind.__mro__ if name in vars(kind))
        method = getattr(vars(defining)[name], "method", vars(defining)[name])
        if slot_of(name) not in owner.kind.FIELDS:
            function = self._module.function(method, owner.kind if defining is Vec else defining)
        else:
            callee = self._emit(f"inttoptr {self.load(self.field(owner, slot_of(name)))} to ptr", Struct)
            function = _Signature(callee.text, *_kinds_of(method, defining), may_fail=True)
        return self.invoke(function, [owner, *arguments])

    def _new(self, kind: type[Struct], fields: Sequence[ast.keyword]) -> _Value:
        values = {str(field.arg): self._value(field.value) for field in fields}
        made = _Value(kind, f"%v{next(self._serials)}")
        self.slots.append(f"{made.text} = alloca [{kind.BYTES} x i8], align 8")
        self.zero(made)
        for name, value in values.items():
            self.store(self.field(made, name), value)
        return made

    def _primitive(self, function: Any, arguments: list[_Value]) -> _Value:
        if function is records.this_call:
            return _Value(Call, "%call")
        if function is records.fail:
            self.may_fail = True
            self._go("failed")
            return _Value(None, "")
        first, *others = arguments
        match function:
            case builtins.len:
                return self.load(self.field(first, "size"))
            case builtins.int if first.kind is float:
                return self._emit(f"fptosi {first} to i64", int)
            case builtins.int | builtins.float | builtins.bool:
                return self._as(function, first)
            case builtins.abs if first.kind is float:
                return self._call_c("@llvm.fabs.f64", [first], float)
            case builtins.abs:
                return self._primitive(max, [first, self._emit(f"sub i64 0, {first.text}", int)])
            case builtins.min | builtins.max:
                for other in others:
                    first, other = self._alike(first, other)
                    is_better = self._compare(ast.Lt() if function is min else ast.Gt(), other, first)
                    first = self._emit(f"select {is_better}, {other}, {first}", first.kind)
                return first
            case math.isnan:
                return self._emit(f"fcmp uno {first}, 0.0", bool)
            case records.prefetch:
                address = self._emit(f"inttoptr {first} to ptr", Struct)
                return self._emit(f"call void @llvm.prefetch.p0({address}, i32 0, i32 3, i32 1)")
            case records.call_for_int | records.call_for_float:
                callee = self._emit(f"inttoptr {first} to ptr", Struct)
                return self._call_c(callee.text, others, function.__annotations__["return"])
        raise TypeError(f"a routine cannot call {function}")

    # Expressions.

    def _is_constant(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return self._is_constant(node.value)
        return isinstance(node, ast.Name) and node.id not in self._function.__code__.co_varnames

    def _constant(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self._constant(node.value), node.attr)
        assert isinstance(node, ast.Name)
        return ChainMap(self._function.__globals__, vars(builtins))[node.id]

    def _value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Constant(number):
                return _literal(number)
            case ast.Name() | ast.Attribute() if self._is_constant(node):
                return _literal(self._constant(node))
            case ast.Attribute(owner, name) if name.isupper():
                return _literal(getattr(self._value(owner).kind, name))
            case ast.Name(name):
                return self.load(self._variables[name])
            case ast.Attribute() | ast.Subscript():
                return self.load(self._place(node))
            case ast.NamedExpr(target, given):
                value = self._value(given)
                self.store(self._place(target, value.kind), value)
                return value
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left, operator, right):
                return self._operate(operator, self._value(left), self._value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return self._not(self._value(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return self._emit(f"xor {self._as(int, self._value(operand))}, -1", int)
            case ast.UnaryOp(ast.USub(), operand):
                value = self._value(operand)
                return self._emit(f"fneg {value}" if value.kind is float else f"sub i64 0, {value.text}", value.kind)
            case ast.BoolOp(operator, operands):
                return self._until(isinstance(operator, ast.Or), map(self._value, operands))
            case ast.Compare(first, operators, others):
                return self._until(False, self._comparisons(self._value(first), operators, others))
            case ast.IfExp(test, chosen, otherwise):
                self._go_on_if(self._value(test), other := self._label())
                value = self._value(chosen)
                self.store(result := self._slot(value.kind), value)
                self._go(after := self._label(), other)
                self.store(result, self._value(otherwise))
                self._go(after, after)
                return self.load(result)
        raise TypeError(f"a routine cannot have {ast.unparse(node)}")

    def _until(self, decisive: bool, values: Iterator[_Value]) -> _Value:
        """Takes truth values until one is decisive, and gives the last that it took."""
        result, after = self._slot(bool), self._label()
        for value in values:
            self.store(result, value)
            self._go_on_if(self._not(value) if decisive else value, after)
        self._go(after, after)
        return self.load(result)

    def _comparisons(self, left: _Value, operators: list[ast.cmpop], others: list[ast.expr]) -> Iterator[_Value]:
        for operator, right in zip(operators, map(self._value, others), strict=True):
            yield self._compare(operator, left, right)
            left = right

    def _alike(self, left: _Value, right: _Value) -> tuple[_Value, _Value]:
        kind = float if float in (left.kind, right.kind) else int
        return self._as(kind, left), self._as(kind, right)

    def _compare(self, operator: ast.cmpop, left: _Value, right: _Value) -> _Value:
        left, right = self._alike(left, right)
        of_integers, of_floats = _COMPARISONS[type(operator)]
        instruction = f"fcmp {of_floats}" if left.kind is float else f"icmp {of_integers}"
        return self._emit(f"{instruction} {left}, {right.text}", bool)

    def _operate(self, operator: ast.operator, left: _Value, right: _Value) -> _Value:
        if left.kind is right.kind is bool and isinstance(operator, ast.BitAnd | ast.BitOr):
            return self._emit(f"{_ON_INTEGERS[type(operator)]} {left}, {right.text}", bool)
        left, right = self._alike(self._as(float, left) if isinstance(operator, ast.Div) else left, right)
        instruction = (_ON_FLOATS if left.kind is float else _ON_INTEGERS)[type(operator)]
        return self._emit(f"{instruction} {left}, {right.text}", left.kind)

    # Statements.

    def body(self, arguments: Sequence[_Value]) -> None:
        code = self._function.__code__
        for name, argument in zip(code.co_varnames, arguments, strict=False):
            self.store(self._place(ast.Name(name), argument.kind), argument)
        self._statements(_definitions_in(code.co_filename)[code.co_firstlineno].body)

    def _statements(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._statement(statement)
            except (TypeError, KeyError, AttributeError) as error:
                error.add_note(f"in {self._function.__code__.co_filename}, line {statement.lineno}")
                raise

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(given):
                self._value(given)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(given)):
                for target, value in zip(targets, list(map(self._value, given)), strict=True):
                    self.store(self._place(target, value.kind), value)
            case ast.Assign(targets, given):
                value = self._value(given)
                for target in targets:
                    self.store(self._place(target, value.kind), value)
            case ast.AugAssign(target, operator, given):
                value, place = self._value(given), self._place(target)  # in this order, as the value may grow a list
                self.store(place, self._operate(operator, self.load(place), value))
            case ast.If(test, body, otherwise):
                self._go_on_if(self._value(test), other := self._label())
                self._statements(body)
                self._go(after := self._label(), other)
                self._statements(otherwise)
                self._go(after, after)
            case ast.While(test, body, []):
                with self._loop() as after:
                    self._go_on_if(self._value(test), after)
                    self._statements(body)
            case ast.For(target, ast.Call(ast.Name("range"), bounds), body, []):
                self._for_range(target, [self._as(int, self._value(bound)) for bound in bounds], body)
            case ast.For(target, listed, body, []):
                self._for_each(target, self._value(listed), body)
            case ast.Continue():
                self._go(self._loops[-1][0])
            case ast.Break():
                self._go(self._loops[-1][1])
            case ast.Return(given):
                self.leave(self._value(given) if given else _Value(None, ""))
            case _:
                raise TypeError(f"a routine cannot have {ast.unparse(statement)}")

    @contextmanager
    def _loop(self) -> Iterator[str]:
        """Gives the label that follows the loop."""
        start, after = self._label(), self._label()
        self._go(start, start)
        self._loops.append((start, after))
        yield after
        self._loops.pop()
        self._go(start, after)

    def _for_range(self, target: ast.expr, bounds: list[_Value], body: Sequence[ast.stmt]) -> None:
        first, past, step = [_literal(0), *bounds, _literal(1)] if len(bounds) == 1 else [*bounds, _literal(1)][:3]
        self.store(counter := self._slot(int), first)
        with self._loop() as after:
            number, is_rising = self.load(counter), self._compare(ast.Gt(), step, _literal(0))
            is_below, is_above = self._compare(ast.Lt(), number, past), self._compare(ast.Gt(), number, past)
            self._go_on_if(self._emit(f"select {is_rising}, {is_below}, {is_above}", bool), after)
            self.store(self._place(target, int), number)
            self.store(counter, self._emit(f"add nsw {number}, {step.text}", int))
            self._statements(body)

    def _for_each(self, target: ast.expr, vec: _Value, body: Sequence[ast.stmt]) -> None:
        """As in Python, it goes on to any elements that the body adds."""
        self.store(counter := self._slot(int), _literal(0))
        with self._loop() as after:
            number = self.load(counter)
            self._go_on_if(self._compare(ast.Lt(), number, self.load(self.field(vec, "size"))), after)
            element = self.load(self._element(vec, number))
            self.store(self._place(target, element.kind), element)
            self.store(counter, self._emit(f"add nsw {number}, 1", int))
            self._statements(body)


def _literal(number: object) -> _Value:
    if isinstance(number, bool):
        return _Value(bool, str(number).lower())
    if isinstance(number, int):
        return _Value(int, str((number + (1 << 63)) % (1 << 64) - (1 << 63)))
    if isinstance(number, float):
        return _Value(float, "0x" + struct.pack(">d", number).hex().upper())
    raise TypeError(f"a routine's constants are numbers, and not {number!r}")
