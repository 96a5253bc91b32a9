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
        count = pulls.shape[2]
        solved = self._solve_frames(np.concatenate([pulls, self.cross], axis=2))
        for_pulls = solved[..., :count]
        for_border = solved[..., count:]

        # The frames are eliminated, which leaves the corner's Schur complement.
        reduction = np.tensordot(self.cross, solved, ([0, 1], [0, 1]))
        shared = np.linalg.solve(self.shared - reduction[:, count:], shared_pulls - reduction[:, :count])
        return for_pulls - for_border @ shared, shared

    def _solve_frames(self, sides: Array) -> Array:
        """Solve the block-tridiagonal part, by Thomas's algorithm. The right-hand `sides` are overwritten."""
        inverses = np.empty_like(self.own)
        for frame, block in enumerate(self.own):
            if frame > 0:
                link = self.links[frame - 1]
                block = block - link @ inverses[frame - 1] @ link
                sides[frame] += link @ sides[frame - 1]
            inverses[frame] = np.linalg.inv(block)
            sides[frame] = inverses[frame] @ sides[frame]

        for frame in reversed(range(len(self.own) - 1)):
            sides[frame] += inverses[frame] @ self.links[frame] @ sides[frame + 1]
        return sides
