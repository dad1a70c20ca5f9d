import numpy as np
import paddle


def spectrum(signal):
    return paddle.fft.rfft(signal, n=8).abs()


any_length = [paddle.static.InputSpec([None], "float32")]
signal = paddle.arange(6, dtype="float32")
eager = spectrum(signal).numpy()
compiled = paddle.jit.to_static(spectrum, input_spec=any_length, full_graph=True)(signal).numpy()
print(f"eager:    {eager.round(2)}\ncompiled: {compiled.round(2)}")
np.testing.assert_allclose(compiled, eager, rtol=1e-5)
