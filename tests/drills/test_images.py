"""The user's own image. scenarios/own-image has one with a user and an entrypoint of its own."""

import pytest
from drilling import EXAMPLES, one_node, write_project

IN_APP = "FROM drillkit-langgraph\nWORKDIR /app\nCOPY pipeline.py .\n"


def in_an_image(project, dockerfile, target=None, **keys):
    one_node(project, target={"dockerfile": "Dockerfile"} | (target or {}), **keys)
    (project / "Dockerfile").write_text(dockerfile)


def test_the_images_own_code_runs_warm_as_its_user(images, project, drill):
    dockerfile = IN_APP + "RUN echo 'CENTS = 7' >prices.py && chmod 600 *.py && chown 4242 *.py\n"
    node = """
        import prices
        post("/charges", {"cents": prices.CENTS, "user": os.getuid()}, "k")
        return {}
    """
    store = 'os.path.dirname(__file__) + "/checkpoints.db"'
    target = {"command": "python /app/pipeline.py"}
    in_an_image(project, dockerfile + "USER 4242", target, node=node, store=store)
    write_project(project, prices_py="CENTS = 'not in the image'")
    done = drill("--runtime", "docker")

    assert (done.status, done.results["warm"]) == (0, True)
    assert [each["content"] for each in done.baseline_effects()] == [{"cents": 7, "user": 4242}]


def test_a_write_into_the_image_points_to_volumes(images, project, drill):
    in_an_image(project, IN_APP, store='"/var/lib/checkpoints.db"')
    done = drill("--runtime", "docker")
    assert (done.status, "under target.volumes" in done.output) == (3, True)


@pytest.mark.parametrize(
    ("dockerfile", "said"),
    [
        ("FROM drillkit-absent", "run `make images`"),
        ("FROM drillkit-langgraph\nRUN echo no such wheel; false", "no such wheel"),
    ],
)
def test_a_dockerfile_that_does_not_build(dockerfile, said, images, project, drill):
    in_an_image(project, dockerfile)
    done = drill("--runtime", "auto")
    assert (done.status, said in done.output) == (2, True)


def test_drillkits_own_image_drills_a_mounted_project(images):
    output = images.containers.run(
        "drillkit-cli",
        ["run", "repaired.yaml", "--out", "/tmp/out", "--kills", "2"],
        volumes=[f"{EXAMPLES / 'refunds'}:/project:ro"],
        network_mode="none",
        remove=True,
    )
    assert b"PASS  refunds-repaired: 2 trials" in output
