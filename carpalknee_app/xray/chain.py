"""Normal equations for a run: each frame is tied to the next, and all share some unknowns."""

import numpy as np

from carpalknee_app.arrays import Array


def solve_chain(
    own: Array, links: Array, cross: Array, shared: Array, pulls: Array, shared_pull: Array
) -> tuple[Array, Array]:
    """The (F, n) steps of the frames and the (s,) shared step, in time that grows in step with F.

    The matrix has (F, n, n) blocks `own` down its diagonal, minus the (F - 1, n, n) symmetric `links` beside
    them, an (F, n, s) border `cross`, and the (s, s) corner `shared`.
    """
    solved = np.concatenate([pulls[..., None], cross], axis=2)
    inverses = np.empty_like(own)
    for frame in range(len(own)):
        block = own[frame]
        if frame:
            block = block - links[frame - 1] @ inverses[frame - 1] @ links[frame - 1]
            solved[frame] += links[frame - 1] @ solved[frame - 1]
        inverses[frame] = np.linalg.inv(block)
        solved[frame] = inverses[frame] @ solved[frame]
    for frame in reversed(range(len(own) - 1)):
        solved[frame] += inverses[frame] @ links[frame] @ solved[frame + 1]

    reduction = np.tensordot(cross, solved, ([0, 1], [0, 1]))
    shared_step = np.linalg.solve(shared - reduction[:, 1:], shared_pull - reduction[:, 0])
    return solved[..., 0] - solved[..., 1:] @ shared_step, shared_step
