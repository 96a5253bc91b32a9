"""Normal equations for a run: each frame is tied to the next, and all share some unknowns."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array


@dataclass(frozen=True, eq=False)
class Chain:
    """A symmetric matrix with blocks down its diagonal, others beside them, and a border."""

    own: Array  # (F, n, n)
    links: Array  # (F - 1, n, n), symmetric: minus the blocks beside the diagonal
    cross: Array  # (F, n, s): the border
    shared: Array  # (s, s): its corner

    def solve(self, pulls: Array, shared_pulls: Array) -> tuple[Array, Array]:
        """Solutions of the same shapes as (F, n, R) and (s, R) right-hand sides, in time that grows in step with F."""
        own, links, count = self.own, self.links, pulls.shape[2]
        solved = np.concatenate([pulls, self.cross], axis=2)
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

        reduction = np.tensordot(self.cross, solved, ([0, 1], [0, 1]))
        shared = np.linalg.solve(self.shared - reduction[:, count:], shared_pulls - reduction[:, :count])
        return solved[..., :count] - solved[..., count:] @ shared, shared
