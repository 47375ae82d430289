"""The part of TensorFlow's C API that eager execution needs, through ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_ubyte, c_void_p
from typing import Any

import numpy as np

from .protocol import Tensor, Unsupported, storage_dtype

# TF_DataType, from tensorflow/c/tf_datatype.h.
DTYPES = {
    "float32": 1,
    "float64": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 5,
    "int8": 6,
    "string": 7,
    "complex64": 8,
    "int64": 9,
    "bool": 10,
    "qint8": 11,
    "quint8": 12,
    "qint32": 13,
    "bfloat16": 14,
    "uint16": 17,
    "complex128": 18,
    "float16": 19,
    "uint32": 22,
    "uint64": 23,
    "float8_e5m2": 24,
    "float8_e4m3fn": 25,
    "float8_e4m3fnuz": 26,
    "float8_e5m2fnuz": 28,
    "int4": 29,
    "uint4": 30,
    "int2": 31,
    "uint2": 32,
    "float4_e2m1fn": 33,
}
_DTYPE_NAMES = {number: name for name, number in DTYPES.items()}
# TF_Code, from 1 on.
_CODES = (
    "CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    "PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED "
    "INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED"
)
_CODE_NAMES = dict(enumerate(_CODES.split(), 1))
_ATTR_STRING, _ATTR_INT, _ATTR_FLOAT, _ATTR_BOOL, _ATTR_TYPE = range(5)
_TSTRING_BYTES = 24

_P = c_void_p
# Each function's result, then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "TF_Version": (c_char_p,),
    "TF_NewStatus": (_P,),
    "TF_SetStatus": (None, _P, c_int, c_char_p),
    "TF_GetCode": (c_int, _P),
    "TF_Message": (c_char_p, _P),
    "TF_AllocateTensor": (_P, c_int, _P, c_int, c_size_t),
    "TF_DeleteTensor": (None, _P),
    "TF_TensorType": (c_int, _P),
    "TF_NumDims": (c_int, _P),
    "TF_Dim": (c_int64, _P, c_int),
    "TF_TensorByteSize": (c_size_t, _P),
    "TF_TensorData": (_P, _P),
    "TF_StringInit": (None, _P),
    "TF_StringCopy": (None, _P, c_char_p, c_size_t),
    "TF_StringDealloc": (None, _P),
    "TF_StringGetDataPointer": (_P, _P),
    "TF_StringGetSize": (c_size_t, _P),
    "TF_DeviceListCount": (c_int, _P),
    "TF_DeviceListName": (c_char_p, _P, c_int, _P),
    "TF_DeleteDeviceList": (None, _P),
    "TFE_NewContextOptions": (_P,),
    "TFE_ContextOptionsSetAsync": (None, _P, c_ubyte),
    "TFE_ContextOptionsSetConfig": (None, _P, c_char_p, c_size_t, _P),
    "TFE_DeleteContextOptions": (None, _P),
    "TFE_NewContext": (_P, _P, _P),
    "TFE_ContextListDevices": (_P, _P, _P),
    "TFE_ContextSetSoftDevicePlacement": (None, _P, c_ubyte, _P),
    "TFE_ContextGetExecutorForThread": (_P, _P),
    "TFE_ExecutorIsAsync": (ctypes.c_bool, _P),
    "TFE_ExecutorWaitForAllPendingNodes": (None, _P, _P),
    "TFE_ExecutorClearError": (None, _P),
    "TFE_NewTensorHandle": (_P, _P, _P),
    "TFE_TensorHandleResolve": (_P, _P, _P),
    "TFE_TensorHandleDeviceName": (c_char_p, _P, _P),
    "TFE_DeleteTensorHandle": (None, _P),
    "TFE_NewOp": (_P, _P, c_char_p, _P),
    "TFE_DeleteOp": (None, _P),
    "TFE_OpSetDevice": (None, _P, c_char_p, _P),
    "TFE_OpAddInput": (None, _P, _P, _P),
    "TFE_OpAddInputList": (None, _P, _P, c_int, _P),
    "TFE_OpGetAttrType": (c_int, _P, c_char_p, _P, _P),
    "TFE_OpSetAttrString": (None, _P, c_char_p, c_char_p, c_size_t),
    "TFE_OpSetAttrInt": (None, _P, c_char_p, c_int64),
    "TFE_OpSetAttrIntList": (None, _P, c_char_p, _P, c_int),
    "TFE_OpSetAttrFloat": (None, _P, c_char_p, c_float),
    "TFE_OpSetAttrBool": (None, _P, c_char_p, c_ubyte),
    "TFE_OpSetAttrType": (None, _P, c_char_p, c_int),
    "TFE_Execute": (None, _P, _P, _P, _P),
}


class TensorFlowError(Exception):
    """A status that is not OK."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def _array(kind: Any, values: Sequence[Any]) -> Any:
    return (kind * len(values))(*values)


def _dtype_number(dtype: str) -> int:
    if dtype not in DTYPES:
        raise Unsupported(f"TensorFlow has no {dtype}")
    return DTYPES[dtype]


def _config(threads: int) -> bytes:
    """A ConfigProto with `intra_op_parallelism_threads` (2) and one inter-op thread (5)."""
    varint = bytearray()
    while threads >= 0x80:
        varint.append(threads & 0x7F | 0x80)
        threads >>= 7
    return bytes([2 << 3, *varint, threads, 5 << 3, 1])


class Context:
    """An eager context. What a method makes lives until the `scope` that it was given closes."""

    def __init__(self, library: str, *, is_async: bool, threads: int) -> None:
        self._c = c = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(c, name)
            function.restype, function.argtypes = result, arguments
        self.version: str = c.TF_Version().decode()
        self._status = c.TF_NewStatus()
        options, config = c.TFE_NewContextOptions(), _config(threads)
        c.TFE_ContextOptionsSetAsync(options, is_async)
        self._checked(c.TFE_ContextOptionsSetConfig, options, config, len(config))
        self._context = self._checked(c.TFE_NewContext, options)
        c.TFE_DeleteContextOptions(options)
        self._checked(c.TFE_ContextSetSoftDevicePlacement, self._context, False)
        self._executor = c.TFE_ContextGetExecutorForThread(self._context)
        self.is_async: bool = c.TFE_ExecutorIsAsync(self._executor)

    def _checked(self, function: Any, *arguments: Any) -> Any:
        self._c.TF_SetStatus(self._status, 0, b"")  # some functions write it only when they fail
        result = function(*arguments, self._status)
        if code := self._c.TF_GetCode(self._status):
            message = self._c.TF_Message(self._status).decode(errors="replace")
            raise TensorFlowError(_CODE_NAMES[code], message)
        return result

    def devices(self) -> list[str]:
        c = self._c
        listing = self._checked(c.TFE_ContextListDevices, self._context)
        places = range(c.TF_DeviceListCount(listing))
        names = [self._checked(c.TF_DeviceListName, listing, at).decode() for at in places]
        c.TF_DeleteDeviceList(listing)
        return names

    def upload(self, tensor: Tensor, scope: ExitStack) -> int:
        c, array = self._c, tensor.array
        is_text = tensor.dtype == "string"
        size = array.size * _TSTRING_BYTES if is_text else array.nbytes
        dims = _array(c_int64, array.shape)
        made = c.TF_AllocateTensor(_dtype_number(tensor.dtype), dims, array.ndim, size)
        if not made:
            raise MemoryError(f"TensorFlow could not allocate {size} bytes")
        scope.callback(c.TF_DeleteTensor, made)
        start = c.TF_TensorData(made)
        if is_text:
            for at, text in enumerate(array.flat):
                slot, encoded = start + at * _TSTRING_BYTES, text.encode()
                c.TF_StringInit(slot)
                c.TF_StringCopy(slot, encoded, len(encoded))
                scope.callback(c.TF_StringDealloc, slot)
        elif size:
            ctypes.memmove(start, array.tobytes(), size)
        handle: int = self._checked(c.TFE_NewTensorHandle, made)
        scope.callback(c.TFE_DeleteTensorHandle, handle)
        return handle

    def download(self, handle: int, scope: ExitStack) -> Tensor:
        c = self._c
        tensor = self._checked(c.TFE_TensorHandleResolve, handle)
        scope.callback(c.TF_DeleteTensor, tensor)
        dtype = _DTYPE_NAMES[c.TF_TensorType(tensor)]
        shape = [c.TF_Dim(tensor, axis) for axis in range(c.TF_NumDims(tensor))]
        start = c.TF_TensorData(tensor)
        if dtype != "string":
            data = ctypes.string_at(start, c.TF_TensorByteSize(tensor))
            return Tensor(dtype, np.frombuffer(data, storage_dtype(dtype)).reshape(shape))
        texts = np.empty(shape, object)
        for at in range(texts.size):
            slot = start + at * _TSTRING_BYTES
            text = ctypes.string_at(c.TF_StringGetDataPointer(slot), c.TF_StringGetSize(slot))
            texts.flat[at] = text.decode(errors="replace")
        return Tensor(dtype, texts)

    def execute(
        self,
        name: str,
        inputs: Sequence[int | list[int]],
        attrs: dict[str, Any],
        count: int,
        device: str,
        scope: ExitStack,
    ) -> list[int]:
        """Runs an op that has `count` outputs. TensorFlow infers the inputs' type attributes."""
        c = self._c
        op = self._checked(c.TFE_NewOp, self._context, name.encode())
        scope.callback(c.TFE_DeleteOp, op)
        self._checked(c.TFE_OpSetDevice, op, device.encode())
        for each in inputs:
            if isinstance(each, list):
                self._checked(c.TFE_OpAddInputList, op, _array(_P, each), len(each))
            else:
                self._checked(c.TFE_OpAddInput, op, each)
        for attribute, value in attrs.items():
            self._set(op, attribute.encode(), value)
        results, made = (_P * count)(), c_int(count)
        self._checked(c.TFE_Execute, op, results, ctypes.byref(made))
        handles: list[int] = list(results)[: made.value]
        for handle in handles:
            scope.callback(c.TFE_DeleteTensorHandle, handle)
        return handles

    def _set(self, op: int, name: bytes, value: Any) -> None:
        c, is_list = self._c, c_ubyte()
        kind = self._checked(c.TFE_OpGetAttrType, op, name, ctypes.byref(is_list))
        if is_list.value:
            c.TFE_OpSetAttrIntList(op, name, _array(c_int64, value), len(value))
        elif kind == _ATTR_STRING:
            c.TFE_OpSetAttrString(op, name, value.encode(), len(value.encode()))
        elif kind == _ATTR_TYPE:
            c.TFE_OpSetAttrType(op, name, _dtype_number(value))
        else:
            setters = {
                _ATTR_INT: c.TFE_OpSetAttrInt,
                _ATTR_FLOAT: c.TFE_OpSetAttrFloat,
                _ATTR_BOOL: c.TFE_OpSetAttrBool,
            }
            setters[kind](op, name, value)

    def device_of(self, handle: int) -> str:
        """The device of the op that made it, wherever its memory lies."""
        return str(self._checked(self._c.TFE_TensorHandleDeviceName, handle).decode())

    def wait(self) -> None:
        """Raises the error of a queued op, if one failed."""
        self._checked(self._c.TFE_ExecutorWaitForAllPendingNodes, self._executor)

    def recover(self) -> None:
        """After a queued op fails, the executor refuses every later one until it is cleared."""
        self._c.TFE_ExecutorWaitForAllPendingNodes(self._executor, self._status)
        self._c.TFE_ExecutorClearError(self._executor)
