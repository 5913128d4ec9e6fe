-- Makes a token the owner of some resources, creating the store if there is none.
local format, rules = unpack(call('HMGET', META, 'format', 'rules'))
if format and (format ~= request.format or rules ~= request.rules) then
  return {'differs'}
end

call('ZREMRANGEBYSCORE', P .. 'present', '-inf', now())
for _, other in ipairs(call('ZRANGE', P .. 'present', 0, -1)) do
  local role = string.match(other, '^%a+')
  if other ~= request.holder and (role == 'load' or (role == 'worker' and request.role == 'load')) then
    return {'busy', role}
  end
end

if not format then
  call('HSET', META, 'format', request.format, 'rules', request.rules, 'id', request.token)
end
call('ZADD', P .. 'present', now() + request.lasts, request.holder)
for _, resource in ipairs(request.resources) do
  call('HSET', P .. 'owners', resource, request.token)
end
return {'ok', run_id(), call('HGET', META, 'id')}
