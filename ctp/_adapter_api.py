"""All of the core that an adapter may import, beside `ctp._portable` and the public names."""

from ctp._backends.backend import backend_on, lacking
from ctp._backends.lenders import why_no_lender
from ctp._backends.lookup import adapter_of, find_adapter
from ctp._base import dtypes, forking, log, settings, trees
from ctp._base import host as host_memory
from ctp._base.errors import (
    BackendError,
    BoundsError,
    CopyError,
    DTypeError,
    RangeError,
    RefusedError,
    ShapeError,
    SizeError,
    TraceError,
    TracerMoveError,
    summary,
)
from ctp._base.hooks import Depth, Hooks, is_immutable
from ctp._base.sizes import check_memory, check_python_data
from ctp._base.tracing import constant
from ctp._base.types import XP, Array, Axes, Device, DType, Place
from ctp._portable.dispatch import BODIES, STEPS
from ctp._portable.nested import SCALARS
from ctp._portable.toolkit import toolkit_of
from ctp._seam.adapter import Adapter
from ctp._seam.arrays import USUAL_SCALARS, Arrays
from ctp._seam.builder import bind_to_device, build
from ctp._seam.deviations import OPEN, OUT_OF_REACH, PERMITTED, Deviation, Gap
from ctp._seam.devices import Devices, OneCpu
from ctp._seam.dtypes import DTypes
from ctp._seam.library import Library, release_of
from ctp._seam.memory import Exchange, Host, Memory
from ctp._seam.namespace import API_VERSION, NamespaceModule
from ctp._seam.protection import AUGMENTS, STORES, Protection, Words, announce_write, rebinding
from ctp._seam.standard import (
    FUNCTIONS,
    EigResult,
    QRResult,
    SlogdetResult,
    SVDResult,
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
)
from ctp._seam.table import Function, Row, composed, native, through_host
from ctp._seam.tracer import (
    CannotCompile,
    Engine,
    Flat,
    NeedsValues,
    Paired,
    Pullback,
    Rule,
    Tracer,
)
from ctp._seam.transforms import Transforms
from ctp._transfer.moves import is_foreign, transfer, transfer_by_dlpack
from ctp._transforms.transformed import Transformed


def announce_host_trip(adapter: Adapter, function: str) -> None:
    """Log a trip through the host, or refuse it if the user asked for that."""
    if not settings.host_fallback_allowed():
        suffix = " on the device for this input, and CTP_HOST_FALLBACK=error forbids the host"
        raise lacking(backend_on(adapter), [function], suffix=suffix)
    log.info("host", "%s computes %s through the host", adapter.name, function)
