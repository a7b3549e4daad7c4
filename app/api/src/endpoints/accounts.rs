//! Signing in, passkeys, tokens, recovery and users.

use serde_json::Value;

use crate::*;

endpoints! {
    /// Whose one-time link this is. Asking does not use it up.
    post inspect_link() "/join/inspect", json LinkSecret => OK, json LinkInfo;
    /// Start making a passkey with a one-time link.
    post start_join() "/join/options", json JoinRequest => OK, json Challenge;
    /// Keep the passkey, use up the link, and set the session cookie.
    post finish_join() "/join/verify", json ChallengeAnswer => OK, json User;
    /// Start signing in.
    post start_sign_in() "/sign-in/options" => OK, json Challenge;
    /// Verify an assertion, and set the session cookie.
    post finish_sign_in() "/sign-in/verify", json ChallengeAnswer => OK, json User;
    /// End this session.
    post sign_out() "/sign-out" => NO_CONTENT;

    /// Who is calling.
    get me() "/me" => OK, json User;
    get list_passkeys() "/passkeys" => OK, json Page<Passkey>;
    post start_adding_passkey() "/passkey-options" => OK, json Challenge;
    post start_touch() "/touch/options" => OK, json Challenge;
    /// For five minutes, routes that answer `touch_required` are open to this session.
    post touch() "/touch", json ChallengeAnswer => NO_CONTENT;
    /// A link that makes one passkey on another device, within ten minutes.
    post link_device() "/device-links" => CREATED, json ScannableLink;
    put rename_passkey(passkey) "/passkeys/{passkey}", json Named => NO_CONTENT;
    post add_passkey() "/passkeys", json ChallengeAnswer => NO_CONTENT;
    /// The last one cannot be removed.
    delete remove_passkey(passkey) "/passkeys/{passkey}" => NO_CONTENT;
    get list_sessions() "/sessions" => OK, json Page<Credential>;
    get list_tokens() "/tokens" => OK, json Page<Credential>;
    post create_token() "/tokens", json NewToken => CREATED, json IssuedToken;
    /// Revoke a session or a token. Its open streams end too.
    delete revoke_credential(credential) "/credentials/{credential}" => NO_CONTENT;

    get recovery_means() "/recovery-means" => OK, json RecoveryMeans;
    /// Ten codes, in place of the old ones.
    post issue_codes() "/recovery-codes" => CREATED, json RecoveryCodes;
    post bind_channel() "/channels", json NewChannel => CREATED, json Binding;
    post verify_channel(channel) "/channels/{channel}/verify", json Code => NO_CONTENT;
    delete remove_channel(channel) "/channels/{channel}" => NO_CONTENT;
    /// The workspaces in which this chat is obeyed.
    put grant_chat(channel) "/channels/{channel}/grant", json ChatGrant => NO_CONTENT;

    /// Send a code to each of the account's channels. The answer is the same for any name.
    post start_recovery() "/recovery/start", json RecoveryStart => ACCEPTED, json Value;
    /// Of this browser's request, if it has one open.
    get recovery_progress() "/recovery/progress" => OK, json Option<RecoveryProgress>;
    /// Give a channel's code, or a recovery code.
    post give_proof() "/recovery/approve", json Code => OK, json RecoveryProgress;
    /// Get a reference to read out to an admin. The channels' codes no longer count.
    post ask_admin() "/recovery/ask-admin" => OK, json RecoveryProgress;
    /// With two proofs given, start making the new passkey.
    post start_completing() "/recovery/options" => OK, json Challenge;
    /// Keep the passkey, end every other way in, and set the session cookie.
    post complete_recovery() "/recovery/complete", json ChallengeAnswer => OK, json User;
    /// Open requests to recover the caller's account.
    get list_recoveries() "/recoveries" => OK, json Page<Recovery>;
    delete cancel_recovery(recovery) "/recoveries/{recovery}" => NO_CONTENT;

    get list_users() "/users" => OK, json Page<Member>;
    /// Make a user and their one-time link. For one who has not joined yet, only a new link.
    post invite_user() "/invitations", json Invitation => CREATED, json ScannableLink;
    /// Disabling also cancels their runs and stops their sandboxes. Their files stay.
    put update_user(user) "/users/{user}", json MemberUpdate => OK, json Member;
    /// Vouch for a user who is locked out. It counts after a wait, or at once beside a recovery code if
    /// they have no channel. `code` is the reference that their page shows.
    post confirm_recovery(user) "/users/{user}/confirm", json Code => NO_CONTENT;
}
