# Start DLOS with `dlos serve`, set OPENAI_API_KEY, and run `litellm --config litellm.yaml`.
model_list:
  - model_name: gpt-5-mini
    litellm_params:
      model: openai/gpt-5-mini

guardrails:
  - guardrail_name: dlos
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: http://127.0.0.1:8080
      mode: [pre_call, post_call]
      default_on: true
      # Or LiteLLM streams the text before DLOS has judged it.
      streaming_buffer_until_moderated: true
