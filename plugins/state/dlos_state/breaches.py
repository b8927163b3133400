def judge_promises(call, promises, models):
    return []
