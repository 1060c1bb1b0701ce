import numpy as np
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st

from tsadv_core.spectrum import band_pass, dct, idct


def noise(length, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=(3, 2, length)))


@given(st.integers(1, 300), st.integers(0, 99))
def test_dct_and_inverse_equal_scipy(length, seed):
    x = noise(length, seed)
    np.testing.assert_allclose(dct(x), scipy.fft.dct(x.numpy(), norm="ortho"), atol=1e-12)
    np.testing.assert_allclose(idct(x), scipy.fft.idct(x.numpy(), norm="ortho"), atol=1e-12)


def test_band_pass_keeps_exactly_its_band():
    x = noise(40)
    expected = scipy.fft.dct(x.numpy(), norm="ortho")
    expected[..., :5] = expected[..., 20:] = 0
    kept = scipy.fft.dct(band_pass(x, 5, 20).numpy(), norm="ortho")
    np.testing.assert_allclose(kept, expected, atol=1e-12)


def test_gradient_is_right_even_after_inference_mode():
    with torch.inference_mode():
        band_pass(noise(307), 2)
    x = noise(307).requires_grad_()
    (gradient,) = torch.autograd.grad((band_pass(x, 2) * noise(307, 1)).sum(), x)
    torch.testing.assert_close(gradient, band_pass(noise(307, 1), 2))
