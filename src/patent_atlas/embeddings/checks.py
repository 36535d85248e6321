"""What must hold for stored vectors."""

import numpy as np

from patent_atlas.store.output import Output


def check_vectors(output: Output) -> list[str]:
    """Every patent has one finite vector of unit length in each facet, or is masked."""
    faults = []
    for facet in (name.removesuffix("_codes.npy") for name in output.manifest["files"] if name.endswith("_codes.npy")):
        codes, scales = output.array(f"{facet}_codes"), output.array(f"{facet}_scales")
        if not len(codes) == len(scales) == output.meta["patents"]:
            faults.append(f"{len(codes):,} {facet} vectors for {output.meta['patents']:,} patents")
            continue
        lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.int32))
        sound = np.where(scales == 0, lengths == 0, np.abs(lengths * scales - 1) < 1e-3)
        if not sound.all():
            faults.append(f"{np.count_nonzero(~sound):,} {facet} vectors are neither of unit length nor masked")
    return faults
