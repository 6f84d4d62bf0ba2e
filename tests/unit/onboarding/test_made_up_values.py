"""The values that `init` makes up for a graph's input."""

from langchain_core.utils.function_calling import convert_to_openai_tool

from drillkit.onboarding.examples import example


def test_a_made_up_schema_serves_for_structured_output():
    schema = example("extraction_schema", {"type": "object"})
    assert convert_to_openai_tool(schema)["function"]["parameters"]["required"] == ["summary"]
