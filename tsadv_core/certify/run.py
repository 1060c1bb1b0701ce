"""The one entry point for every kind of certificate."""

from torch import nn

from ..devices import Device
from ..errors import InputError
from ..inference import Values, as_series, checked_logits, evaluating
from ..progress import Progress, silent
from .certificate import Certificate, Watch
from .sampling import sampled_certificate
from .smoothed import Smoothed, smooth
from .smoothing import Smoothing


def certify(
    model: nn.Module,
    x: Values,
    method: Smoothing | None = None,
    *,
    alpha: float = 0.001,
    enough: float | None = None,
    seed: int = 0,
    device: Device | None = None,
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Certificate:
    """Prove for each series a radius within which the prediction cannot change.

    With no `method`, use the certificate that the model was built for. A sampled certificate is
    wrong with probability at most `alpha` per series. If a radius of `enough` is all that matters,
    sampling stops for each series once that is proved or out of reach, at the same confidence.
    """
    series = as_series(x)
    if method is None and isinstance(model, Smoothed):
        method = model.method
    if method is None:
        raise InputError(
            "This model was not built for a certificate; name one, such as "
            "WassersteinSmoothing(sigma=1.0), or use train_certifiable."
        )
    voter = smooth(model, method, alpha=alpha)
    with evaluating(voter.base, device) as (ready, place):
        series = series.to(place)
        checked_logits(ready, series[:1])
        certificate = sampled_certificate(
            ready, series, method, voter.alpha, enough, seed, progress, watch
        )
    progress(1.0, "Certified")
    return certificate
