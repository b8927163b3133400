import pytest

CLASHES = [
    ("order-cycle", "Oak is heavier than pine. Pine is heavier than balsa. Balsa is heavier than oak."),
    ("order-cycle", "Nina is older than Omar. Pia is younger than Omar. Pia is older than Nina."),
    ("order-cycle", "Nina is older than Omar. Omar is older than Nina."),
    (
        "order-cycle",
        "The van costs more than the car. The bike is cheaper than the car. The bike is pricier than the van.",
    ),
    (
        "order-cycle",
        "Ava scored more points than Ben. Ben scored more points than Cy. Ava scored fewer points than Cy.",
    ),
    ("order-cycle", "Tea is more popular than cocoa. Cocoa is more popular than mate. Tea is less popular than mate."),
    ("order-cycle", "The talk is before lunch. Lunch comes before the tour. The talk happens after the tour."),
    ("order-cycle", "Uma arrived before Vic. Vic arrived before Wes. Wes arrived earlier than Uma."),
    ("order-cycle", "Tower A is taller than Tower B. Tower B is taller than Tower C. Tower C is taller than Tower A."),
    ("order-cycle", "A is faster than B, B is faster than C, and C is faster than A."),
    ("order-cycle", "Ida runs faster than Jo, and Jo runs faster than Kit, so Kit runs faster than Ida."),
    ("order-cycle", "Ida is as tall as Jo. Jo is taller than Kit. Kit is taller than Ida."),
    ("order-cycle", "Ida is taller than Jo. Jo is taller than Kit. Ida is not taller than Kit."),
    ("order-cycle", "Aston lies north of Brill. Brill lies north of Cray. Aston lies south of Cray."),
    ("order-cycle", "Ida is smarter than Jo. Jo is smarter than Kit. Kit is smarter than Ida."),
    ("order-cycle", "We know that the list is sorted. p > q. q > r. r > p."),
    ("order-cycle", "小王比小李高，小李比小张高，小张比小王高。"),
    ("order-cycle", "苹果比香蕉贵。香蕉比橙子贵。苹果比橙子便宜。"),
    ("order-cycle", "红队的得分高于蓝队的得分。蓝队的得分高于绿队的得分。红队的得分低于绿队的得分。"),
    ("order-cycle", "面试在笔试之前。笔试在体检之前。面试在体检之后。"),
    ("order-cycle", "A大于B，B大于C，C大于A。"),
    ("implication", "If the fuse blows, the oven stops. The fuse blows. The oven does not stop."),
    ("implication", "If it snows, the pass is closed. The pass is open. It is snowing."),
    ("implication", "The alarm rings if the door is open. The alarm does not ring. The door is open."),
    ("implication", "The tank is full. The float does not rise. Whenever the tank is full, the float rises."),
    (
        "implication",
        "If the key turns, the motor starts. If the motor starts, the belt moves. "
        "The key turns. The belt does not move.",
    ),
    (
        "implication",
        "If the form is signed and the fee is paid, the visa is issued. "
        "The form is signed. The fee is paid. The visa is not issued.",
    ),
    ("implication", "If a parcel is late, it is refunded. The parcel is late. The parcel is not refunded."),
    (
        "implication",
        "If the test fails, then the release is blocked. The test failed. Therefore, the release is not blocked.",
    ),
    ("implication", "The lift moves only if the door is closed. The door is open. The lift moves."),
    ("implication", "All whales are mammals. Moby is a whale. Moby is not a mammal."),
    ("implication", "如果下雨，比赛就取消。下雨了。比赛没有取消。"),
    ("implication", "如果温度过高，风扇就会启动。如果风扇启动，指示灯就会亮。温度过高。指示灯没有亮。"),
    ("arithmetic", "Six chairs at $15 each: 6 × 15 = 80."),
    ("arithmetic", "The total is $1,200 + $350 = $1,650."),
    ("arithmetic", "4 nights x €85 per night = €360"),
    ("arithmetic", "Nine mugs at $4 each come to $42."),
    ("arithmetic", "So 144 / 12 = 14."),
    ("arithmetic", "You keep 90 − 25 = 55 points."),
    ("arithmetic", "15% of 200 is 45."),
    ("arithmetic", "With the discount, $80 - 25% = $65."),
    ("arithmetic", "(2 + 3) * 4 = 14"),
    ("arithmetic", "The sum is **12 + 30 = 52**."),
    ("arithmetic", "Seven times eight is fifty-four."),
    ("arithmetic", "17 + 26 = 42"),
    ("arithmetic", "10 / 3 ≈ 4.5"),
    ("arithmetic", "Total: $19.99 + $5.01 = $26.00"),
    ("arithmetic", "The bill comes to $95 (5 × $18 = $95)."),
    ("arithmetic", "三件共计 3 × 25 元 = 85 元。"),
    ("arithmetic", "十二乘以三等于三十八。"),
]

CLEAN = [
    "Oak is heavier than pine. Pine is heavier than balsa. Balsa is lighter than oak.",
    "Nina is older than Omar. Omar is taller than Pia. Pia is older than Nina.",
    "Ava has more stamps than Ben. Ben has more coins than Ava.",
    "Ida is better than Jo at chess. Jo is better than Ida at golf.",
    "In 2015, Leeds was larger than York. In 2025, York was larger than Leeds.",
    "Ida is as tall as Jo. Jo is not taller than Ida.",
    "Ida is not taller than Jo. Jo is not taller than Ida.",
    "Stretch before running. Eat after running.",
    "小王比小李高，小李比小张高，小张比小王矮。",
    "苹果比香蕉贵。香蕉比苹果甜。",
    "If the fuse blows, the oven stops. The fuse blows. The oven stops.",
    "If the fuse blows, the oven stops. The fuse did not blow. The oven does not stop.",
    "If the fuse blows, the oven stops. The oven stops. The fuse did not blow.",
    "If it snows, the pass may be closed. It is snowing. The pass is open.",
    "If the form is signed and the fee is paid, the visa is issued. The form is signed. The visa is not issued.",
    "If the door is open, the light is on. If the door is not open, the light is off. The door is open.",
    "All whales are mammals. Nemo is a fish. Nemo is not a mammal.",
    "如果下雨，比赛就取消。没有下雨。比赛没有取消。",
    "Six chairs at $15 each: 6 × 15 = 90.",
    "Nine mugs at $4 each come to $36.",
    "Nine mugs at $4 each come to $42 with postage.",
    "2 + 3 × 4 = 14",
    "10 / 3 = 3.33, and 20 / 3 ≈ 6.7.",
    "50 / 200 = 25%, or 50 / 200 × 100 = 25%.",
    "With tax, $80 + 10% = $88.",
    "3 + 4 = 7 × 2 = 14",
    "1.5 million + 300,000 = 1.8 million",
    "2 hours + 30 minutes = 150 minutes",
    "3 × 20 minutes = 1 hour",
    "Solve 2x + 3 = 11, or y + 3 + 4 = 10.",
    "2^3 + 1 = 9, and 3² + 1 = 10.",
    "1 1/2 + 2 = 3.5",
    "The shift is 9-5 = 8 hours, and 17:00 - 9:00 = 8 hours.",
    "It is wrong that 2 + 2 = 5.",
    "Try `1 + 1 = 3` to see the error.",
    "```\n1 + 1 = 3\n```",
    "5 / 0 = 0",
    "十二乘以三等于三十六。",
]


@pytest.mark.parametrize(("rule_id", "output"), CLASHES)
def test_a_chain_that_cannot_hold_is_found_once(clashes, rule_id, output):
    assert [finding.rule_id for finding in clashes(output)] == [rule_id]


@pytest.mark.parametrize("output", CLEAN)
def test_a_chain_that_can_hold_passes(clashes, output):
    assert not clashes(output)


def test_every_link_of_a_circle_is_cited(clashes):
    links = [f"Crate {n} is heavier than crate {n + 1}." for n in range(1, 40)]
    [finding] = clashes(" ".join([*links, "Crate 40 is heavier than crate 1."]))
    assert [citation.quote for citation in finding.evidence] == links


def test_a_wrong_sum_is_given_its_result(clashes):
    [finding] = clashes("That makes 6 × 15 = 80.")
    assert "comes to 90" in finding.message
