import pytest

pytest.register_assert_rewrite("tests.precision.judge")
