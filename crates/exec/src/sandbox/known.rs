//! Where well-known programs keep credentials, sockets and caches.
//!
//! A path starts with `~`, `/` or a variable. `$XDG_…` and `$CARGO_HOME` stand for their usual place too, and
//! `$USERPROFILE` for the home folder on the Windows side of WSL.

/// Never readable unless the user allows that very path.
pub const CREDENTIALS: &[&str] = &[
    // Keys and password stores
    "~/.ssh",
    "~/.gnupg",
    "$GNUPGHOME",
    "~/.password-store",
    "~/.1password",
    "$XDG_CONFIG_HOME/op",
    "$XDG_CONFIG_HOME/sops",
    "$XDG_DATA_HOME/keyrings",
    "~/.vault-token",
    "~/.pgpass",
    // Clouds
    "~/.aws",
    "~/.config/temporalio",
    "~/Library/Application Support/temporalio",
    "$AWS_SHARED_CREDENTIALS_FILE",
    "~/.azure",
    "$XDG_CONFIG_HOME/gcloud",
    "$CLOUDSDK_CONFIG",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    "~/.kube",
    "$KUBECONFIG",
    "~/.oci",
    "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/rclone",
    "~/.fly/config.yml",
    "~/.terraform.d/credentials.tfrc.json",
    // Forges
    "~/.netrc",
    "~/.git-credentials",
    "~/.git-credential-cache",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CACHE_HOME/git/credential",
    "$XDG_CONFIG_HOME/gh",
    "$GH_CONFIG_DIR",
    "$XDG_CONFIG_HOME/hub",
    "$XDG_CONFIG_HOME/glab-cli",
    // Registries
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "~/.pypirc",
    "$XDG_CONFIG_HOME/pypoetry/auth.toml",
    "~/.gem/credentials",
    "$XDG_CONFIG_HOME/composer/auth.json",
    "$XDG_CONFIG_HOME/containers/auth.json",
    "$XDG_CACHE_HOME/huggingface/token",
    "$XDG_CACHE_HOME/huggingface/stored_tokens",
    "$HF_HOME/token",
    "$HF_HOME/stored_tokens",
    // Container engines, whose sockets lead out of any sandbox
    "~/.docker/config.json",
    "~/.docker/run",
    "~/.docker/desktop",
    "~/.colima",
    "~/.lima",
    "~/.orbstack/run",
    "~/.rd/docker.sock",
    "/var/snap/lxd/common/lxd/unix.socket",
    "/var/lib/incus/unix.socket",
    // Browsers, for their cookies
    "~/.mozilla",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/chromium",
    "~/Library/Application Support/Firefox",
    "~/Library/Application Support/Google/Chrome",
    "~/Library/Cookies",
    // Snaps, each of which has a home folder of its own
    "~/snap/firefox",
    "~/snap/chromium",
    "~/snap/gh",
    "~/snap/docker",
    // WSL: the same user's files on Windows, and the sockets that lead there
    "$USERPROFILE/.ssh",
    "$USERPROFILE/.aws",
    "$USERPROFILE/.azure",
    "$USERPROFILE/.kube",
    "$USERPROFILE/.git-credentials",
    "$USERPROFILE/.claude/.credentials.json",
    "$USERPROFILE/.codex/auth.json",
    "/mnt/wslg",
    "/mnt/wsl/docker-desktop/shared-sockets",
    // The system's, for a run as root
    "/etc/shadow",
];

/// Each is readable only by the agent whose state it is part of.
pub const LOGINS: &[&str] = &[
    "~/.claude/.credentials.json",
    "$CLAUDE_CONFIG_DIR/.credentials.json",
    "~/.claude.json",
    "~/.claude/.claude.json",
    "$CLAUDE_CONFIG_DIR/.claude.json",
    "$XDG_CONFIG_HOME/anthropic/credentials",
    "$ANTHROPIC_CONFIG_DIR/credentials",
    "~/.codex/auth.json",
    "$CODEX_HOME/auth.json",
    "~/.gemini/oauth_creds.json",
    "~/.gemini/gemini-credentials.json",
    "~/.gemini/.env",
    "$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
    "$GEMINI_CLI_HOME/.gemini/.env",
    "~/.pi/agent/auth.json",
    "~/.pi/agent/models.json",
    "$PI_CODING_AGENT_DIR/auth.json",
    "$PI_CODING_AGENT_DIR/models.json",
    "$XDG_DATA_HOME/opencode/auth.json",
    "$XDG_DATA_HOME/amp/secrets.json",
    "$XDG_CONFIG_HOME/github-copilot",
];

/// Settings that are hidden only when they hold a credential, and the variable that can name a copy without it.
pub const MIXED_SETTINGS: &[(&str, Option<&str>)] = &[
    ("~/.npmrc", Some("NPM_CONFIG_USERCONFIG")),
    ("$NPM_CONFIG_USERCONFIG", Some("NPM_CONFIG_USERCONFIG")),
    ("~/.pip/pip.conf", Some("PIP_CONFIG_FILE")),
    ("$XDG_CONFIG_HOME/pip/pip.conf", Some("PIP_CONFIG_FILE")),
    ("~/.yarnrc.yml", None),
    ("~/.m2/settings.xml", None),
    ("~/.gradle/gradle.properties", None),
];

/// Variables that name a socket through which a program could act as the user.
pub const SOCKET_VARIABLES: &[&str] =
    &["SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "TMUX", "NVIM", "WSL_INTEROP"];

/// A toolchain's program, and its caches. They are made if missing, but only when the program is on PATH.
/// None is a folder of programs or settings, such as `~/.cargo/bin` or the whole of `~/.cache`.
pub const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["$CARGO_HOME/registry", "$CARGO_HOME/git", "$CARGO_TARGET_DIR"]),
    ("npm", &["~/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE", "$XDG_CACHE_HOME/node-gyp"]),
    ("corepack", &["$XDG_CACHE_HOME/node/corepack"]),
    ("pnpm", &["$XDG_DATA_HOME/pnpm/store", "$PNPM_HOME/store", "$XDG_CACHE_HOME/pnpm"]),
    ("yarn", &["$XDG_CACHE_HOME/yarn", "~/.yarn/berry"]),
    ("bun", &["~/.bun/install/cache"]),
    ("deno", &["$XDG_CACHE_HOME/deno"]),
    ("python3", &["$XDG_CACHE_HOME/pip", "$PIP_CACHE_DIR"]),
    ("uv", &["$XDG_CACHE_HOME/uv", "$UV_CACHE_DIR"]),
    ("poetry", &["$XDG_CACHE_HOME/pypoetry"]),
    ("pre-commit", &["$XDG_CACHE_HOME/pre-commit", "$PRE_COMMIT_HOME"]),
    ("go", &["$XDG_CACHE_HOME/go-build", "$GOCACHE", "$GOPATH/pkg", "$GOMODCACHE"]),
    ("golangci-lint", &["$XDG_CACHE_HOME/golangci-lint"]),
    ("mvn", &["~/.m2/repository"]),
    ("gradle", &["~/.gradle/caches", "~/.gradle/daemon", "~/.gradle/native", "~/.gradle/.tmp"]),
    ("dotnet", &["~/.nuget/packages"]),
    ("composer", &["$XDG_CACHE_HOME/composer"]),
    ("zig", &["$XDG_CACHE_HOME/zig"]),
    ("ccache", &["$XDG_CACHE_HOME/ccache"]),
    ("sccache", &["$XDG_CACHE_HOME/sccache"]),
];

/// The same for macOS, where most programs also take `~/Library/Caches` for `$XDG_CACHE_HOME`.
pub const MAC_CACHES: &[(&str, &[&str])] = &[
    ("pnpm", &["~/Library/pnpm/store"]),
    ("yarn", &["~/Library/Caches/Yarn"]),
    ("swift", &["~/Library/Caches/org.swift.swiftpm", "~/Library/org.swift.swiftpm/security", "~/.cache/clang"]),
    ("xcodebuild", &["~/Library/Developer/Xcode/DerivedData"]),
    ("pod", &["~/Library/Caches/CocoaPods"]),
];

/// The variables that say where temporary files go, and what to add to the folder. Claude Code's shell and zsh's
/// here-documents use `/tmp` whatever `TMPDIR` says.
pub const TEMPORARY: &[(&str, &str)] = &[("TMPDIR", ""), ("CLAUDE_CODE_TMPDIR", ""), ("TMPPREFIX", "/zsh")];

/// Writable where they exist. Cargo's locks keep jobs from unpacking one crate at the same time.
pub const OTHER_CACHES: &[&str] = &[
    "$CARGO_HOME/.package-cache",
    "$CARGO_HOME/.package-cache-mutate",
    "$XDG_CACHE_HOME/ms-playwright",
    "~/.m2/wrapper",
    "~/.gradle/wrapper",
];

/// What a variable means when it is unset.
pub const USUAL_PLACES: &[(&str, &str)] = &[
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_CACHE_HOME", ".cache"),
    ("CARGO_HOME", ".cargo"),
    ("GOPATH", "go"),
];
