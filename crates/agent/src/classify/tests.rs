use super::*;
use FailureKind::*;

/// A Friday, 17:00 in New York and midnight in Vilnius.
fn present() -> ZonedDateTime {
    "2026-03-06T17:00:00[America/New_York]".parse().unwrap()
}

#[test]
fn every_wording_of_a_limit_gives_its_reset() {
    for (text, reset) in [
        ("You've hit your limit · resets 5pm (Europe/Vilnius)", "2026-03-07T15:00:00Z"),
        ("Claude usage limit reached. Your limit will reset at 7pm (Asia/Tokyo).", "2026-03-07T10:00:00Z"),
        ("You’ve hit your usage limit. Upgrade to Pro or try again at 6:01 PM.", "2026-03-06T23:01:00Z"),
        ("You’ve hit your usage limit. Try again at 9:30\u{202f}AM.", "2026-03-07T14:30:00Z"),
        ("You've hit your usage limit. Try again in 2 days 17 hours 14 minutes.", "2026-03-09T15:14:00Z"),
        ("You’ve hit your usage limit. Try again at Mar 9th, 2026 12:05 PM.", "2026-03-09T16:05:00Z"),
        ("You've hit your weekly limit · resets Jan 2, 12am (UTC)", "2027-01-02T00:00:00Z"),
        ("You've hit your weekly limit · resets Mon 9am", "2026-03-09T13:00:00Z"),
        ("5-hour limit reached ∙ resets 18:30", "2026-03-06T23:30:00Z"),
        ("You've hit your limit · resets 4:59pm", "2026-03-06T21:59:00Z"),
        ("You've hit your limit · resets 4pm", "2026-03-07T21:00:00Z"),
        ("Claude AI usage limit reached|1772900000", "2026-03-07T16:13:20Z"),
        (r#"429: {"type":"usage_limit_reached","resets_in_seconds":90}"#, "2026-03-06T22:01:30Z"),
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~45 min.", "2026-03-06T22:45:00Z"),
        ("Your quota will reset after 1h2m3s.", "2026-03-06T23:02:03Z"),
        (
            "You have reached your specified API usage limits. You will regain access on 2026-04-01 at 00:00 UTC.",
            "2026-04-01T00:00:00Z",
        ),
        ("Usage limit reached until 2026-03-08T01:00:00+01:00", "2026-03-08T00:00:00Z"),
    ] {
        assert_eq!(error(text, None, &present()), UsageLimit { resets_at: Some(reset.parse().unwrap()) }, "{text}");
    }
}

#[test]
fn a_reset_that_cannot_be_read_is_not_guessed() {
    for rest in [
        "",
        "resets 5pm (Mars/Olympus)",
        "resets 25:99",
        "resets 3 times a day",
        "try again in 99999999999999999999 days",
    ] {
        assert_eq!(
            error(&format!("You've hit your limit. {rest}"), None, &present()),
            UsageLimit { resets_at: None },
            "{rest}"
        );
    }
}

#[test]
fn other_errors() {
    let after = |retry_after_secs| Transient { retry_after_secs };
    for (text, kind) in [
        ("Credit balance is too low", Credit),
        ("unexpected status 401 Unauthorized: no, url: http://127.0.0.1:4290/v1", Login),
        ("429 Rate limit reached. Please try again in 1.2s.", after(Some(2))),
        (
            r#"{"error":{"code":429,"message":"You exceeded your current quota","details":[{"retryDelay":"34s"}]}}"#,
            after(Some(34)),
        ),
        ("API Error: Connection error.", after(None)),
        ("This model's maximum context length is 401 tokens", ContextFull),
        ("something else, at line 503", Other),
    ] {
        assert_eq!(error(text, None, &present()), kind, "{text}");
    }
}

/// The sentences are from the CLIs' own programs: Claude Code 2.1, Codex 0.177, Gemini 0.72, pi 1.11 and opencode 1.19.
#[test]
fn spend_caps_used_up_credit_and_spent_logins() {
    let until = |reset: Option<&str>| UsageLimit { resets_at: reset.map(|reset| reset.parse().unwrap()) };
    for (text, kind) in [
        ("You've hit your monthly spend limit · /usage-credits to raise it", Credit),
        ("You've hit your channel's monthly spend limit.", Credit),
        ("spend limit reached · resets Apr 1, 12am (UTC)", until(Some("2026-04-01T00:00:00Z"))),
        ("Your org is out of usage · contact your admin", Credit),
        ("You're out of usage credits · /usage-credits to buy more", Credit),
        ("You hit your spend cap set by the owner of your workspace.", Credit),
        ("Your workspace is out of credits. Add credits to continue.", Credit),
        ("To use Codex with your ChatGPT plan, upgrade to Plus", Credit),
        ("429 Your project has exceeded its monthly spending cap.", Credit),
        (r#"429 {"reason": "INSUFFICIENT_G1_CREDITS_BALANCE"}"#, Credit),
        ("429 subscription_sharing_workplace_individual_usage_limit_exceeded", Credit),
        ("429 subscription_sharing_usage_limit_exceeded", until(None)),
        (r#"429 {"type": "GoUsageLimitError"}"#, until(None)),
        ("Monthly Google AI Ultra allowance reached", until(None)),
        ("Login expired · Sign in again to continue", Login),
        ("Failed to authenticate: OAuth session expired and could not be refreshed", Login),
        ("Failed to refresh OAuth token: can't save to the Keychain.", Login),
        ("AWS credentials expired or invalid", Login),
        ("Your organization has disabled API key authentication", Login),
        ("Your authentication session could not be refreshed automatically.", Login),
        ("Manual authorization is required but the current session is non-interactive.", Login),
    ] {
        assert_eq!(unmistakable(text, &present()), Some(kind), "{text}");
    }
    for text in ["Failed to resolve AWS credentials from the credential provider chain.", "invalid_grant"] {
        assert_eq!((error(text, None, &present()), unmistakable(text, &present())), (Login, None), "{text}");
    }
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let waits = ["7", "0.2", "Fri, 06 Mar 2026 22:02:00 GMT", "soon"].map(|header| retry_after(header, &present()));
    assert_eq!(waits, [Some(7), Some(1), Some(120), None]);
}

#[test]
fn the_zone_is_that_of_the_given_environment() {
    let mut env = Env::default();
    for zone in ["Asia/Tokyo", ":Asia/Tokyo", "JST-9"] {
        env.set("TZ", zone);
        assert_eq!(now(&env).offset().seconds(), 9 * 3600, "{zone}");
    }
}
