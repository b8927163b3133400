"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from agents import Agent, Runner, function_tool, set_default_openai_client, set_tracing_disabled
from openai import AsyncOpenAI

set_default_openai_client(AsyncOpenAI(base_url="http://127.0.0.1:8080/v1"))
# The SDK would send its traces to OpenAI, with the whole conversation in them.
set_tracing_disabled(True)


@function_tool
def find_booking(guest: str) -> str:
    """Finds a guest's booking."""
    return '{"booking_id": "B5517", "hotel_id": "H2041"}'


@function_tool
def get_hotel_info(hotel_id: str) -> str:
    """Gives a hotel's house rules."""
    return "Check-in starts at 3 pm."


agent = Agent(name="Front desk", model="gpt-5-mini", tools=[find_booking, get_hotel_info])
print(Runner.run_sync(agent, "I am Ada. When is check-in?").final_output)
