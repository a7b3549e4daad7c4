//! What a call is, and the macro that declares them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Request;

pub trait Message: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Message for T {}

/// A request, and what follows it on its stream: first one reply, then messages both ways.
pub trait Call: Into<Request> + Send + 'static {
    type Reply: Message;
    type Input: Message;
    type Output: Message;
    const NAME: &'static str;
    const LANE: Lane;
}

/// For the part of an exchange that a call does not have.
#[derive(Serialize, Deserialize)]
pub enum Never {}

/// Each queues apart, so that commands or downloads cannot starve a terminal, a checkpoint or a
/// cancel.
#[derive(Clone, Copy)]
pub enum Lane {
    Control,
    Terminals,
    Commands,
    Transfers,
    Ports,
}

macro_rules! or_else {
    ($default:path; $given:ty) => {
        $given
    };
    ($default:path;) => {
        $default
    };
}

macro_rules! request {
    ($(#[$doc:meta])* $name:ident ()) => {
        $(#[$doc])* #[derive(Serialize, Deserialize)] pub struct $name;
    };
    ($(#[$doc:meta])* $name:ident ($only:ty)) => {
        $(#[$doc])* #[derive(Serialize, Deserialize)] pub struct $name(pub $only);
    };
    ($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* }) => {
        $(#[$doc])* #[derive(Serialize, Deserialize)] pub struct $name { $(pub $field: $kind),* }
    };
}

/// Each row is `Lane Name(fields) -> Reply, takes Input, streams Output;`, less what it lacks.
macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        $lane:ident $name:ident $fields:tt
        $(-> $reply:ty)? $(, takes $input:ty)? $(, streams $output:ty)?;
    )*) => {
        $(
            request!($(#[$doc])* $name $fields);

            impl Call for $name {
                type Reply = or_else!(Never; $($reply)?);
                type Input = or_else!(Never; $($input)?);
                type Output = or_else!(Never; $($output)?);
                const NAME: &'static str = stringify!($name);
                const LANE: Lane = Lane::$lane;
            }

            impl From<$name> for Request {
                fn from(call: $name) -> Self {
                    Self::$name(call)
                }
            }
        )*

        /// The first message of a stream.
        #[derive(Serialize, Deserialize)]
        pub enum Request { $($name($name)),* }

        /// A request as the daemon gets it, with a channel that carries only that call's types.
        pub enum Incoming { $($name($name, Channel<$name>)),* }

        impl Incoming {
            /// `None` if the stream does not begin with a request.
            pub async fn read(stream: Stream) -> Option<Self> {
                let (writer, mut reader) = frame(stream);
                Some(match reader.recv().await.ok()? {
                    $(Request::$name(call) => Self::$name(call, Channel::new(writer, reader))),*
                })
            }
        }
    };
}
