"""Time limits on a busy machine."""

import asyncio

import pytest

from drillkit.runtimes import deadline as patience


@pytest.mark.parametrize(("runnable", "finishes"), [(1, False), (100_000, True)])
def test_a_time_limit_stretches_with_the_load(monkeypatch, tmp_path, runnable, finishes):
    (tmp_path / "loadavg").write_text(f"0.1 0.1 0.1 {runnable}/200000 4242\n")
    monkeypatch.setattr(patience, "_LOAD", tmp_path / "loadavg")
    samples = []

    async def main():
        work = asyncio.get_running_loop().create_future()
        share = patience._share_of_a_core

        def finish_at_the_second_sample():
            samples.append(share())
            if len(samples) == 2:
                work.set_result(None)
            return samples[-1]

        monkeypatch.setattr(patience, "_share_of_a_core", finish_at_the_second_sample)
        await patience.wait_for_first([work], limit_seconds=0.1)
        return work.done()

    assert asyncio.run(main()) is finishes
