"""Wind-driven gyre in a rectangular basin, and the spreading of a tracer released into it.

The steady Stommel problem is solved with a sine transform in latitude and tridiagonal solves in longitude,
forced by a wind stress mapped from noisy ship reports. A passive tracer and a set of surface drifters are then
advected in the steady flow, and the drag coefficient is recovered from synthetic altimetry.
"""

import argparse

import numpy as np

LX, LY, DEPTH = 5.0e6, 4.0e6, 800.0  # m
RHO, GRAVITY = 1025.0, 9.81
F0, BETA = 7.3e-5, 2.0e-11
DRAG = 3.0e-6  # 1/s
KAPPA = 1500.0  # m2/s
DAY = 86400.0
YEAR = 365 * DAY


def true_stress(y):
    return -0.11 * np.cos(np.pi * y / LY) + 0.02 * np.cos(2 * np.pi * y / LY)


def map_winds(y, n_reports, rng):
    """Fit cosine modes to ship reports, with iterative rejection of gross errors."""
    where = rng.uniform(0, LY, n_reports)
    stress = true_stress(where) + rng.normal(0, 0.03, n_reports)
    bad = rng.random(n_reports) < 0.03
    stress[bad] += rng.normal(0, 0.4, bad.sum())
    k = np.arange(4) * np.pi / LY
    design = np.cos(np.outer(where, k))
    good = np.ones(n_reports, dtype=bool)
    for _ in range(5):
        coef = np.linalg.lstsq(design[good], stress[good], rcond=None)[0]
        residual = stress - design @ coef
        good = np.abs(residual) < 3.5 * 1.4826 * np.median(np.abs(residual))
    return np.cos(np.outer(y, k)) @ coef, np.count_nonzero(~good)


def dst(a):
    """Type-I sine transform along the first axis."""
    n = a.shape[0]
    odd = np.zeros((2 * n + 2,) + a.shape[1:])
    odd[1 : n + 1] = a
    odd[n + 2 :] = -a[::-1]
    return -0.5 * np.fft.rfft(odd, axis=0).imag[1 : n + 1]


def stommel(curl, drag, dx, dy):
    """Solve drag * laplacian(psi) + beta * psi_x = curl / (rho H), with psi = 0 on the coast."""
    rhs = dst(curl[1:-1, 1:-1] / (RHO * DEPTH))
    ny, nx = rhs.shape
    eigen = (2 * np.cos(np.pi * np.arange(1, ny + 1) / (ny + 1)) - 2) / dy**2
    lower, upper = drag / dx**2 - BETA / (2 * dx), drag / dx**2 + BETA / (2 * dx)
    diag = np.repeat(drag * (eigen - 2 / dx**2)[:, None], nx, axis=1)
    for i in range(1, nx):
        w = lower / diag[:, i - 1]
        diag[:, i] -= w * upper
        rhs[:, i] -= w * rhs[:, i - 1]
    rhs[:, -1] /= diag[:, -1]
    for i in range(nx - 2, -1, -1):
        rhs[:, i] = (rhs[:, i] - upper * rhs[:, i + 1]) / diag[:, i]
    return np.pad(dst(rhs) * 2 / (ny + 1), 1)


def advect_tracer(c, psi, dx, dy, years):
    """Conservative upwind scheme; yields the tracer field at the end of each year."""
    u = -np.diff(psi, axis=0)[:, 1:-1] / dy
    v = np.diff(psi, axis=1)[1:-1] / dx
    rate = np.abs(u).max() / dx + np.abs(v).max() / dy + 2 * KAPPA * (dx**-2 + dy**-2)
    steps = int(np.ceil(YEAR * rate / 0.8))
    dt = YEAR / steps
    fx, fy = np.zeros((c.shape[0], c.shape[1] + 1)), np.zeros((c.shape[0] + 1, c.shape[1]))
    for year in range(1, years + 1):
        for _ in range(steps):
            fx[:, 1:-1] = u * np.where(u > 0, c[:, :-1], c[:, 1:]) - KAPPA * np.diff(c, axis=1) / dx
            fy[1:-1] = v * np.where(v > 0, c[:-1], c[1:]) - KAPPA * np.diff(c, axis=0) / dy
            c -= dt * (np.diff(fx, axis=1) / dx + np.diff(fy, axis=0) / dy)
        yield year, c


def bilinear(field, points, dx, dy):
    gx, gy = points[:, 0] / dx, points[:, 1] / dy
    i = np.clip(gx.astype(int), 0, field.shape[1] - 2)
    j = np.clip(gy.astype(int), 0, field.shape[0] - 2)
    a, b = gx - i, gy - j
    return (1 - b) * ((1 - a) * field[j, i] + a * field[j, i + 1]) + b * (
        (1 - a) * field[j + 1, i] + a * field[j + 1, i + 1]
    )


def drift(points, psi, dx, dy, days):
    """Midpoint rule with daily steps; returns the day each drifter enters the boundary current."""
    psi_y, psi_x = np.gradient(psi, dy, dx)
    u, v = -psi_y, psi_x

    def velocity(p):
        return np.column_stack([bilinear(u, p, dx, dy), bilinear(v, p, dx, dy)])

    arrival = np.full(len(points), np.nan)
    for day in range(1, days + 1):
        points += DAY * velocity(points + 0.5 * DAY * velocity(points))
        arrival[np.isnan(arrival) & (points[:, 0] < 2 * DRAG / BETA)] = day
    return arrival


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies grid cells and observations")
    scale = parser.parse_args().scale
    rng = np.random.default_rng(1948)
    nx, ny = max(40, int(160 * scale**0.5)), max(32, int(128 * scale**0.5))
    x, dx = np.linspace(0, LX, nx + 1, retstep=True)
    y, dy = np.linspace(0, LY, ny + 1, retstep=True)
    stress, rejected = map_winds(y, max(200, int(5000 * scale)), rng)
    curl = np.broadcast_to(-np.gradient(stress, dy)[:, None], (ny + 1, nx + 1))
    psi = stommel(curl, DRAG, dx, dy)
    j, i = np.unravel_index(np.argmax(psi), psi.shape)

    print(f"Stommel gyre on a {nx} x {ny} grid (dx = {dx / 1e3:.1f} km)")
    print(f"Wind map: rms error {np.sqrt(np.mean((stress - true_stress(y)) ** 2)):.4f} Pa, {rejected} reports rejected")
    print(f"Gyre transport: {psi[j, i] * DEPTH / 1e6:.2f} Sv at x = {x[i] / 1e3:.0f} km, y = {y[j] / 1e3:.0f} km")
    print(f"Sverdrup estimate: {-curl[j, 0] * LX / (RHO * BETA) / 1e6:.2f} Sv")
    print(f"Peak boundary current: {100 * np.diff(psi, axis=1).max() / dx:.1f} cm/s")

    xc, yc = np.meshgrid(0.5 * (x[1:] + x[:-1]), 0.5 * (y[1:] + y[:-1]))
    tracer = np.exp(-((xc - 0.5 * LX) ** 2 + (yc - 0.3 * LY) ** 2) / (2 * 2.0e5**2))
    tracer /= tracer.sum()
    print("\nyear   x (km)   y (km)   major   minor   mixed area   inventory")
    for year, c in advect_tracer(tracer, psi, dx, dy, 16):
        if year % 2 == 0:
            cov = np.cov(xc.ravel(), yc.ravel(), aweights=np.maximum(c, 0).ravel(), ddof=0)
            minor, major = np.sqrt(np.linalg.eigvalsh(cov)) / 1e3
            area = np.exp(-np.sum(c[c > 0] * np.log(c[c > 0]))) / c.size
            print(
                f"{year:4d} {np.sum(c * xc) / 1e3:8.0f} {np.sum(c * yc) / 1e3:8.0f} {major:7.0f} {minor:7.0f}"
                f" {area:12.1%} {c.sum():11.4f}"
            )

    start = rng.uniform([0.15 * LX, 0.15 * LY], [0.6 * LX, 0.6 * LY], (max(30, int(1500 * scale)), 2))
    arrival = drift(start, psi, dx, dy, 1460)
    quartiles = np.nanpercentile(arrival, [25, 50, 75]) / 365
    print(f"\nDrifters in the boundary current within 4 years: {np.isfinite(arrival).sum()} of {arrival.size}")
    print("Arrival quartiles (years): " + ", ".join(f"{q:.2f}" for q in quartiles))

    tracks = rng.uniform([0, 0], [LX, LY], (max(300, int(8000 * scale)), 2))
    ssh = F0 / GRAVITY * bilinear(psi, tracks, dx, dy) + rng.normal(0, 0.03, len(tracks))
    trials = DRAG * np.linspace(0.8, 1.2, 21)
    models = np.array([F0 / GRAVITY * bilinear(stommel(curl, r, dx, dy), tracks, dx, dy) for r in trials])
    chi2 = np.sum(((models - ssh) / 0.03) ** 2, axis=1)
    a, b, _ = np.polyfit(trials * 1e6, chi2, 2)
    print(f"Drag from altimetry: ({-b / (2 * a):.2f} +/- {a**-0.5:.2f})e-6 /s (true {DRAG:.2e})")
    print(f"Reduced chi-square: {chi2.min() / (ssh.size - 1):.3f}")


if __name__ == "__main__":
    main()
