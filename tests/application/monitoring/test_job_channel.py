from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import ReplyCommand
from application.robot_operation import prompts


def test_late_reply_does_not_answer_next_prompt():
    channel = JobChannel((events := []).append)
    with channel.display_prompt(prompts.IN_CUP):
        channel.handle_command(ReplyCommand(events[-1].prompt_id, "y"))
        assert channel.read_key() == "y"
    with channel.display_prompt(prompts.HANDS_CLEAR):
        channel.handle_command(ReplyCommand(events[0].prompt_id, "y"))
        assert channel.read_key() is None
    assert [event.prompt for event in events] == [prompts.IN_CUP, None, prompts.HANDS_CLEAR, None]
