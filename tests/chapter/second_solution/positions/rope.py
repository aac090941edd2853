"""RoPE as a learner might write it: a product of complex numbers, in double precision."""

import torch


def rope_angles(positions, rotary_dim, base=10_000.0):
    if rotary_dim % 2 or rotary_dim <= 0:
        raise ValueError("features come in pairs")
    speeds = [base ** (-2 * i / rotary_dim) for i in range(rotary_dim // 2)]
    return torch.tensor([[at * speed for speed in speeds] for at in positions.tolist()])


def apply_rope(x, offset=0, base=10_000.0, rotary_dim=None, interleaved=False):
    width = x.shape[-1] if rotary_dim is None else rotary_dim
    if width > x.shape[-1]:
        raise ValueError("too many features")
    angles = rope_angles(torch.tensor(range(offset, offset + x.shape[-2])), width, base).to(x.device).double()
    real, imaginary = slice(width // 2), slice(width // 2, width)
    if interleaved:
        real, imaginary = slice(0, width, 2), slice(1, width, 2)
    wide = x.double()
    out = wide.clone()
    points = torch.complex(wide[..., real], wide[..., imaginary])
    points = points * torch.polar(torch.ones_like(angles), angles)
    out[..., real], out[..., imaginary] = points.real, points.imag
    return out.to(x.dtype)
