"""What an event may hold, whether it comes from Kafka or from a file."""

# A user (with her network) or a post id: not empty, no control characters, at most this much UTF-8.
MAX_ID_BYTES = 256
CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]"
# Stands between a network and a user, so a network's name may not hold it.
NETWORK_SEPARATOR = ":"

MAX_TEXT_CHARACTERS = 25_000
MAX_VISUAL_WORDS = 5_000

# In epoch microseconds, both included: the first moments of 1900 and of 2200.
EARLIEST_TIME = -2_208_988_800_000_000
LATEST_TIME = 7_258_118_400_000_000
# An epoch number of smaller magnitude counts seconds; any other counts milliseconds.
EPOCH_SECONDS_BELOW = 100_000_000_000

# A Kafka record: its value's size, and how deep its arrays and objects may nest.
MAX_RECORD_BYTES = 512 * 1024
MAX_NESTING = 200
