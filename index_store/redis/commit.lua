-- The one way that anything is written. A script that fails keeps its earlier writes, so every check
-- comes before the first.
local FEED, CHUNK = P .. 'feed', 4000 -- unpack stops near 8,000 values

local function chunked(command, key, args, first, last)
  for at = first, last, CHUNK do
    call(command, key, unpack(args, at, math.min(at + CHUNK - 1, last)))
  end
end

local function counter(field)
  return tonumber(call('HGET', META, field)) or 0
end

-- 1. The writer still owns what it claimed, on the server where it claimed it.
if run_id() ~= request.run_id then
  return 'superseded'
end
for _, owner in ipairs(call('HMGET', P .. 'owners', unpack(request.resources))) do
  if owner ~= request.token then
    return 'superseded'
  end
end

-- 2. Each partition goes on from where it stopped.
for _, move in ipairs(request.offsets) do
  if (call('HGET', P .. 'offsets', move[1]) or move[2]) ~= move[2] then
    return 'superseded'
  end
end

-- 3. What the writer read is still so. One that loses is given the next turn, so that nobody starves.
local function outdated()
  if counter('forgot') > request.since then
    return true
  end
  if counter('changed') > request.since then
    for _, user in ipairs(request.changed) do
      if (tonumber(call('ZSCORE', FEED, user)) or 0) > request.since then
        return true
      end
    end
  end
end

if request.since then
  if counter('turn-ends') > now() and call('HGET', META, 'turn') ~= request.token then
    return 'conflict'
  elseif outdated() then
    call('HSET', META, 'turn', request.token, 'turn-ends', digits(now() + 2e6))
    return 'conflict'
  end
  call('HDEL', META, 'turn', 'turn-ends')
end

-- 4. Write. Sequence numbers follow the clock, so they keep growing even if Redis rolls back.
local clock = math.max(counter('clock'), now())

local function tick(...) -- a new number, noted in these fields of the store's meta
  clock = clock + 1
  for _, field in ipairs({...}) do
    call('HSET', META, field, digits(clock))
  end
  return clock
end

local function change(users)
  local args = {}
  for i, user in ipairs(users) do
    args[2 * i - 1], args[2 * i] = tick(), user
  end
  chunked('ZADD', FEED, args, 1, #args)
  tick('changed', 'edited')
end

local function set_if_greater(key, field, value) -- byte by byte: Lua's own comparison follows the locale
  local old = call('HGET', key, field)
  if old == value then
    return false
  elseif old then
    local at = 1
    while string.byte(old, at) == string.byte(value, at) do
      at = at + 1
    end
    if string.byte(old, at) > string.byte(value, at) then
      return false
    end
  end
  call('HSET', key, field, value)
  return true
end

local steps = {}

function steps.call(command, key, args)
  if #args == 0 then
    call(command, key)
  end
  chunked(command, key, args, 1, #args)
end

function steps.each(command, prefix, names, widths, args)
  local at = 1
  for i, name in ipairs(names) do
    local last = at + widths[i] - 1
    if last - at < CHUNK then
      call(command, prefix .. name, unpack(args, at, last))
    else
      chunked(command, prefix .. name, args, at, last)
    end
    at = last + 1
  end
end

function steps.delete(prefix, names)
  for _, name in ipairs(names) do
    call('UNLINK', prefix .. name)
  end
end

function steps.facts(key, users, values, affects_lists)
  local changed = {}
  for i, user in ipairs(users) do
    if set_if_greater(key, user, values[i]) then
      changed[#changed + 1] = user
    end
  end
  if #changed > 0 then
    tick('edited')
    change(affects_lists and changed or {})
  end
end

function steps.edges(relation, users, others, values)
  local base, owners = P .. relation, {}
  for i, user in ipairs(users) do
    if set_if_greater(base .. ':' .. user, others[i], values[i]) then
      call('SADD', base .. '-to:' .. others[i], user)
      owners[#owners + 1] = user
    end
  end
  if #owners > 0 then
    chunked('SADD', base, owners, 1, #owners)
    tick('edited', relation)
  end
end

function steps.forget(user, marker, prefixes, hashes, relations)
  for _, prefix in ipairs(prefixes) do
    call('UNLINK', prefix .. user)
  end
  for _, hash in ipairs(hashes) do
    call('HDEL', hash, user)
  end
  for _, relation in ipairs(relations) do
    local base = P .. relation
    for _, other in ipairs(call('HKEYS', base .. ':' .. user)) do
      call('SREM', base .. '-to:' .. other, user)
    end
    for _, other in ipairs(call('SMEMBERS', base .. '-to:' .. user)) do
      call('HDEL', base .. ':' .. other, user)
      if call('EXISTS', base .. ':' .. other) == 0 then
        call('SREM', base, other)
      end
    end
    call('UNLINK', base .. ':' .. user, base .. '-to:' .. user)
    call('SREM', base, user)
    tick(relation)
  end
  call('SADD', P .. 'forgotten', marker)
  -- Her id stays in the feed until every list has let her go.
  change({user})
  call('ZADD', P .. 'leaving', call('ZSCORE', FEED, user), user)
  tick('forgot')
end

function steps.sweep(position)
  local gone = call('ZRANGE', P .. 'leaving', '-inf', position, 'BYSCORE', 'LIMIT', 0, CHUNK)
  if #gone > 0 then
    call('HSET', META, 'swept', digits(tonumber(call('ZSCORE', P .. 'leaving', gone[#gone]))))
    call('ZREM', P .. 'leaving', unpack(gone))
    call('ZREM', FEED, unpack(gone))
  end
end

function steps.settle(key, field, value) -- unless it has been set again since
  if call('HGET', key, field) == value then
    call('HDEL', key, field)
  end
end

function steps.alerts(shard, parcel, count) -- each alert takes a number, from the parcel's own on
  local entry = digits(clock + 1) .. ' ' .. parcel
  clock = clock + count
  call('RPUSH', P .. 'outbox:' .. shard, entry)
  call('HINCRBY', P .. 'outbox-bytes', shard, #entry)
end

for _, step in ipairs(request.steps) do
  steps[step[1]](unpack(step, 2))
end
if #request.changed > 0 then
  change(request.changed)
end
for _, move in ipairs(request.offsets) do
  call('HSET', P .. 'offsets', move[1], move[3])
end
call('HSET', META, 'clock', digits(clock))
call('ZADD', P .. 'present', now() + request.lasts, request.holder)
return 'ok'
