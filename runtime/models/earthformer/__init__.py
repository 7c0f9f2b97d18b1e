"""Earthformer (Gao et al., NeurIPS 2022) with axial attention and no global vectors."""
