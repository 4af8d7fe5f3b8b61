"""Special functions of real numbers, with SciPy's names and meanings, on every backend."""

from typing import TYPE_CHECKING

from ctp._base.exports import on_first_use

__all__ = [
    "betainc",
    "betaln",
    "digamma",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gammainc",
    "gammaincc",
    "gammaln",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "softmax",
    "xlogy",
]

if TYPE_CHECKING:
    from ctp.special._exponential import expit, log_softmax, logit, logsumexp, softmax, xlogy
    from ctp.special._gamma import betaln, digamma, gammaln
    from ctp.special._incomplete import betainc, gammainc, gammaincc
    from ctp.special._normal import erf, erfc, erfinv, log_ndtr, ndtr, ndtri
else:
    __getattr__, __dir__ = on_first_use(
        __name__,
        {
            "_exponential": "expit log_softmax logit logsumexp softmax xlogy",
            "_gamma": "betaln digamma gammaln",
            "_incomplete": "betainc gammainc gammaincc",
            "_normal": "erf erfc erfinv log_ndtr ndtr ndtri",
        },
    )
