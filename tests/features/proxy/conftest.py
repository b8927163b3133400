import pytest

from features.enforce.conftest import brochure, hang_up, hotel, provider, session  # noqa: F401


@pytest.fixture(params=["whole", "streamed"])
def streamed(request):
    return request.param == "streamed"
