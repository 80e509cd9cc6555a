"""The whole loop on a drawn wall. `tests.benchmarks.real_decks` runs it on real photos."""

from crackscout_models.synthetic.flight import fly, write_dataset
from tests.commands import run
from tests.loop import run_loop


def test_twelve_labels_on_a_drawn_wall_give_the_device_a_better_model(tmp_path):
    parts = [
        write_dataset(tmp_path / str(seed), fly(tmp_path / str(seed) / "images", seed, 2, 8, False))
        for seed in (1, 2, 3)
    ]
    before, after = run_loop(tmp_path, *parts, 12, "--steps", 80)
    assert after >= before + 0.02


def test_the_demo_says_that_it_is_simulated_and_ends_with_the_next_step():
    lines = run("demo").stdout.splitlines()
    assert "simulated" in lines[0]
    assert "installed 1 signed bundle" in lines[5]
    before, after = map(float, next(line for line in lines if line.startswith("iou")).split()[1:])
    assert after > before
    assert "crackscout scan FOLDER" in lines[-2]
