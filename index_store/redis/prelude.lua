-- Stands before every script. All keys share one hash tag, so only the first is declared.
local META, P, request = KEYS[1], ARGV[1], cmsgpack.unpack(ARGV[2])
local call = redis.call

local function digits(number) -- tostring would round it
  return string.format('%.0f', number)
end

local function now() -- in microseconds, which stay under 2^53
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

local function run_id() -- differs after a restart or a failover, either of which can lose writes
  return string.match(call('INFO', 'server'), 'run_id:(%x+)')
end
