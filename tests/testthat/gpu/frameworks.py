"""The same few kernels each time, from torch, CuPy and JAX."""
import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import torch

model = torch.nn.Sequential(
    torch.nn.Conv2d(16, 64, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(64 * 62 * 62, 256)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
images = torch.randn(256, 16, 64, 64, device="cuda")
cupy_matrix = cupy.ones((4096, 4096))
jax_matrix = jax.numpy.ones((8192, 8192))
jax_square = jax.jit(lambda x: jax.numpy.tanh(x @ x))


def forward():
    optimizer.zero_grad()
    with torch.cuda.nvtx.range("forward"):
        return model(images).square().mean()


def finish_step():
    optimizer.step()
    torch.cuda.synchronize()


def run_cupy():
    return float(cupy.sqrt(cupy_matrix @ cupy_matrix).sum())


def run_jax():
    jax_square(jax_matrix).block_until_ready()


def torch_profiler_kernel_times(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    on_gpu = [event for event in profile.events() if event.device_type.name == "CUDA"]
    return [event.device_time for event in on_gpu if not event.name.startswith(("Memcpy", "Memset"))]
