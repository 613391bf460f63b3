"""The smallest agent CLI: an MCP client over HTTP. Put a model's choice in place of Continue."""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def play(url: str, prompt: str) -> None:
    print(f"The prompt, which holds the briefing, has {len(prompt)} characters.")
    headers = {"Authorization": f"Bearer {os.environ['CLUB_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers) as http,
        Client(streamable_http_client(url, http_client=http)) as club,
    ):
        seen = await club.call_tool("observe", {})
        while "The episode is over" not in str(seen.content):
            seen = await club.call_tool("act", {"action": {"action": "Continue"}})


asyncio.run(play(*sys.argv[1:]))
