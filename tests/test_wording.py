import pytest

from workbench.core.wording import shortened, some


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("it fits\n  here", "it fits here"),
        ("refund the second order", "refund the…"),
        ("请把我上周订购的那件蓝色外套退款", "请把我上周订购的那件蓝…"),
        ('a {"order_id":7,"amount":12}', 'a {"order_i…'),
    ],
)
def test_shortening_keeps_the_start_of_any_text(text, short):
    assert shortened(text, 12) == short


def test_a_list_names_the_first_few():
    lists = [some(list("abcde"[:count])) for count in (0, 1, 2, 3, 5)]
    assert lists == ["", "a", "a and b", "a, b and c", "a, b, c and 2 more"]
