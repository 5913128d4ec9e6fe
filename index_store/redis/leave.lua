-- Gives up what a token still owns, so that a write on its way cannot make its holder present again.
for _, resource in ipairs(request.resources) do
  if call('HGET', P .. 'owners', resource) == request.token then
    call('HDEL', P .. 'owners', resource)
  end
end
call('ZREM', P .. 'present', request.holder)
