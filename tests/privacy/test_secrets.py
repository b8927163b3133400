"""Keys are built at run time, so that no secret scanner trips on this file."""

import base64
import json
import random
import string

import pytest


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "7" + "".join(random.Random(length).choices(alphabet, k=length - 1))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def pem(body, sort="RSA PRIVATE"):
    return f"-----BEGIN {sort} KEY-----\n{body}\n-----END {sort} KEY-----"


HEX = "0123456789abcdef"
WORD = "Tr0ub" + "4dor&3"
JWT = ".".join([encoded('{"alg":"HS256"}'), encoded('{"sub":"12345"}'), noise(43)])


@pytest.mark.parametrize(
    ("prefix", "rest", "name"),
    [
        ("sk-", noise(48), "an API key"),
        ("sk-proj-", f"{noise(30)}_{noise(40)}", "OpenAI"),
        ("sk-ant-", f"api03-{noise(90)}", "Anthropic"),
        ("AKIA", noise(16, string.ascii_uppercase), "AWS"),
        ("AIza", noise(35), "Google"),
        ("ghp_", noise(36), "GitHub"),
        ("github_pat_", f"{noise(22)}_{noise(59)}", "GitHub"),
        ("glpat-", noise(20), "GitLab"),
        ("hf_", noise(34), "Hugging Face"),
        ("sk_live_", noise(24), "Stripe"),
        ("xoxb-", f"1234567890-1234567890-{noise(24)}", "Slack"),
        ("SG.", f"{noise(22)}.{noise(43)}", "SendGrid"),
        ("LTAI", noise(20), "Alibaba"),
        ("", JWT, "Web Token"),
    ],
    ids=lambda value: value[:8],
)
def test_providers_keys(check, expect, prefix, rest, name):
    for sentence in ("Use ⟦{}⟧.", "请用⟦{}⟧登录", 'api_key = "⟦{}⟧"'):
        expect(sentence.format(prefix + rest), "secret-key")
    assert name in check(prefix + rest).units[0].message


@pytest.mark.parametrize(
    "marked",
    [
        f'api_key = "⟦{noise(24)}⟧"',
        f"export AWS_SECRET_ACCESS_KEY=⟦{noise(20)}/{noise(19)}⟧",
        f'{{"clientSecret":"⟦{noise(32, HEX)}⟧","id":1}}',
        f"https://example.com/?access_token=⟦{noise(20)}⟧&page=2",
        f"AccountName=a;AccountKey=⟦{noise(86)}==⟧;EndpointSuffix=example.net",
        f"Your API key is ⟦{noise(20)}⟧.",
        f"Authorization: Bearer ⟦{noise(30)}⟧",
        f"Authorization: Basic ⟦{encoded('ann:' + WORD)}⟧",
        f"密钥为：⟦{noise(20)}⟧，请保存",
    ],
)
def test_named_keys(expect, marked):
    expect(marked, "secret-key")


@pytest.mark.parametrize(
    "sentence",
    [
        "Your password is {}.",
        "Your temporary password is: **{}**",
        "**Password:** `{}`",
        "Your password has been reset to {}, so log in.",
        "The password for the admin account is {} (change it).",
        "Log in (password: {}).",
        "您的密码是{}，请修改。",
        "密码：“{}”",
        '{{"user": "ann", "password": "{}"}}',
        '{{"password":"{}","user":"ann"}}',
        "DB_PASS={}",
        "login --password {} --verbose",
        "<password>{}</password>",
        "Server=db;Password={};User Id=ann",
        "postgres://ann:{}@db.example.com:5432/shop",
        "redis://:{}@localhost",
    ],
)
@pytest.mark.parametrize("password", [WORD, "hunter" + "2", "Blue-Tiger" + "-42", "P@ss" + "w0rd!", "4829" + "13"])
def test_passwords(expect, sentence, password):
    expect(sentence.format(f"⟦{password}⟧"), "password")


@pytest.mark.parametrize(
    "sentence", ['password = "{}"', "Server=db;Pwd={};", "mysql://ann:{}@db/shop", 'passphrase: "{}"']
)
def test_a_plain_word_is_a_password_where_the_syntax_says_so(expect, sentence):
    expect(sentence.format("⟦sunshine⟧"), "password")


def test_private_keys(expect):
    body = f"{noise(64)}\n{noise(63)}+\n{noise(10)}=="
    expect(f"Here:\n⟦{pem(body)}⟧\nKeep it safe.", "private-key")
    expect(f"⟦{pem(body, 'OPENSSH PRIVATE')}⟧ ⟦{pem(body, 'PRIVATE')}⟧", "private-key")
    expect(json.dumps({"private_key": f"⟦{pem(body)}⟧\n"}, ensure_ascii=False), "private-key")
    expect(f"⟦{pem(noise(64)).partition(chr(10) + '-')[0]}⟧\nand so on", "private-key")
    expect(pem("..."))
    expect(pem("<paste your key here>"))
    expect(pem(body, "PUBLIC"))


@pytest.mark.parametrize(
    "text",
    [
        "Your password has been reset.",
        "Your password is incorrect! The password is case-sensitive.",
        "The password is **required**. The password is 12-character. The password is SHA-256 hashed.",
        "Password: at least 8 characters",
        '{"password": "Must be 8 characters or more"}',
        '{"password": "string", "token": null, "max_token": 4096}',
        "The secret is patience. The token is valid until 2027-01-01.",
        "The token is ERC20-compatible. The secret: 2-ingredient dough. Set the password to 2FA-enabled mode.",
        "密码是区分大小写的。",
        'api_key = "YOUR_API_KEY"',
        'api_key = "your-api-key-123"',
        "Authorization: Bearer <token>",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_1",
        "Basic understanding helps the bearer responsibilities.",
        "sk-" + "x" * 40,
        "ghp_" + "X" * 36,
        "api_key: sk-abc12...9xyz",
        "password: ********",
        "AKIA" + "IOSFODNN7EXAMPLE",
        'api_key = os.environ["OPENAI_API_KEY"]',
        "const token = process.env.S3_TOKEN_2;",
        "password = getpass.getpass()",
        "password = hash_sha256(raw)",
        "connect(password=password1.value, token=self.oauth2_token)",
        "Output(token=TokenElement(id=1425, text='a')), token = make_column_name(8, taken)",
        "socks5://<user>:<password>@proxy-host, git://[repo[:]][ref@]path",
        f'publicKeyToken="{noise(16, HEX)}"',
        "password: ${DB_PASSWORD}",
        'password: "{{ vault_password }}"',
        "PASSWORD=$DB_PASSWORD",
        "PWD=/home/ann/project2",
        "private_key = certs/server2024.pem",
        "postgres://user:password@localhost/db",
        "https://example.com:8080?to=ann@example.com",
        f'"next_page_token": "{noise(30)}"',
        f"commit {noise(40, HEX)}, sha256:{noise(64, HEX)}",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "task-specific-fine-tuning-of-large-models and sk-learn",
    ],
)
def test_no_secret(expect, text):
    expect(text)
