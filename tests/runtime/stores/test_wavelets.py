import pytest
import torch

from studyspec.runtime.representations.wavelets import DTCWTForward, DTCWTInverse, Wavelets


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def library_inverse(dense):
    """From (month, row, column, channel), by the documented placement."""
    highs = [dense[:, ::step, ::step, 1 + 12 * k : 13 + 12 * k] for k, step in enumerate((2, 4, 8))]
    highs = [high.unflatten(-1, (6, 2)).movedim(3, 1)[:, None] for high in highs]
    return DTCWTInverse()((dense[:, None, ::4, ::4, 0], highs)).flatten(1)


@pytest.mark.parametrize("grid", [(8, 8), (8, 16), (24, 48), (40, 16)])
def test_the_inverse_is_the_librarys_even_for_values_that_no_field_has(grid):
    wavelets, dense = Wavelets(*grid), noise(2, *grid, 37)
    torch.testing.assert_close(wavelets.synthesize(wavelets.gather(dense)), library_inverse(dense))
    fields = noise(130, grid[0] * grid[1])
    torch.testing.assert_close(wavelets.synthesize(wavelets.analyze(fields)), fields)


def test_the_gradient_of_the_inverse_is_exact():
    values = noise(1, 256).double().requires_grad_()
    assert torch.autograd.gradcheck(Wavelets(8, 8).double().synthesize, values, fast_mode=True)


def test_bands_lie_over_their_place_on_the_map():
    wavelets, fields = Wavelets(24, 48), noise(2, 1, 24, 48)
    low, highs = DTCWTForward(J=3)(fields)
    dense = wavelets.spread(wavelets.analyze(fields.flatten(1))[:, None])
    assert dense.shape == (2, 24, 48, 37)
    assert dense[0].count_nonzero() == wavelets.size == 4608
    assert wavelets.band.bincount().tolist() == [72, 3456, 864, 216]
    assert torch.equal(dense[:, ::4, ::4, 0], low[:, 0])
    assert torch.equal(dense[:, ::8, ::8, 25 + 2 * 4 + 1], highs[2][:, 0, 4, :, :, 1])
    assert wavelets.channel_names[25 + 2 * 4 + 1] == "highpass3_135_imaginary"


def test_inputs_lie_side_by_side_as_channels():
    wavelets = Wavelets(8, 16)
    values = noise(3, 4, 2, wavelets.size)
    dense = wavelets.spread(values)
    assert torch.equal(wavelets.gather(dense[..., :37]), values[:, :, 0])
    assert torch.equal(dense[:, :, wavelets.row, wavelets.column, 37 + wavelets.channel], values[:, :, 1])
