import pandas as pd
import pytest

import frugalfit as ff

SCRIPT = "<img src=x onerror=alert(1)>"


def test_widgets_start_at_the_defaults_and_call_the_function():
    controls, output = ff.interact(lambda word, n=2: word * n, word=["a", "b"], n=range(1, 4))
    assert ">aa<" in output[0].object
    controls[0].value, controls[1].value = "b", 3
    assert ">bbb<" in output[0].object


def test_text_and_tables_stay_text():
    _, output = ff.interact(lambda: [SCRIPT, pd.DataFrame({SCRIPT: [SCRIPT]})])
    # Panel escapes a pane's markup once for the journey, so a live tag would read "&lt;img".
    sent = [pane.get_root().text for pane in output]
    assert all("&amp;lt;img" in text and "&lt;img" not in text for text in sent)


def test_an_error_replaces_the_last_answer():
    controls, output = ff.interact(lambda n: 1 / n, n=[1, 0])
    with pytest.raises(ZeroDivisionError):
        controls[0].value = 0
    assert "ZeroDivisionError" in output[0].object


@pytest.mark.parametrize(("choices", "cause"), [({"m": [1]}, "no argument"), ({"n": []}, "no val")])
def test_bad_choices_are_refused(choices, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.interact(lambda n: n, **choices)
