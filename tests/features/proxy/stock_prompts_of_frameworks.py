"""Prints each RAG prompt of LangChain and LlamaIndex as its messages. It runs in the apps' own environment."""

import json

from langchain_classic.chains.qa_with_sources import stuff_prompt as with_sources
from langchain_classic.chains.question_answering import map_reduce_prompt, refine_prompts, stuff_prompt
from llama_index.core.chat_engine import condense_plus_context, context
from llama_index.core.prompts import chat_prompts, default_prompts
from llama_index.core.query_engine import citation_query_engine as citing

SLOTS = dict.fromkeys(("context", "context_str", "context_msg", "summaries"), "Tea is free.\n\nSo is coffee.")
SLOTS |= {"question": "Is it?", "query_str": "Is it?", "existing_answer": "No."}
ROLES = {"human": "user", "ai": "assistant"}

prompts = []
for each in (
    *(stuff_prompt.PROMPT, stuff_prompt.CHAT_PROMPT, with_sources.PROMPT),
    *(refine_prompts.DEFAULT_REFINE_PROMPT, refine_prompts.CHAT_QUESTION_PROMPT, refine_prompts.CHAT_REFINE_PROMPT),
    *(map_reduce_prompt.CHAT_COMBINE_PROMPT, map_reduce_prompt.CHAT_QUESTION_PROMPT),
):
    messages = each.invoke(SLOTS).to_messages()
    prompts.append([(ROLES.get(message.type, message.type), message.content) for message in messages])
for each in (
    *(chat_prompts.CHAT_TEXT_QA_PROMPT, chat_prompts.CHAT_TREE_SUMMARIZE_PROMPT, chat_prompts.CHAT_REFINE_PROMPT),
    *(default_prompts.DEFAULT_TEXT_QA_PROMPT, default_prompts.DEFAULT_REFINE_PROMPT),
    *(citing.CITATION_QA_TEMPLATE, citing.CITATION_REFINE_TEMPLATE),
):
    prompts.append([(message.role.value, message.content) for message in each.format_messages(**SLOTS)])
for template in (
    *(context.DEFAULT_CONTEXT_TEMPLATE, context.DEFAULT_REFINE_TEMPLATE),
    condense_plus_context.DEFAULT_CONTEXT_PROMPT_TEMPLATE,
    condense_plus_context.DEFAULT_CONTEXT_REFINE_PROMPT_TEMPLATE,
):
    prompts.append([("system", template.format(**SLOTS))])
print(json.dumps(prompts))
