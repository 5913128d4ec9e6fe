-- One read for each of many keys.
local command, prefix, names, args = unpack(request)
local replies = {}
for i, name in ipairs(names) do
  replies[i] = call(command, prefix .. name, unpack(args))
end
return cmsgpack.pack(replies)
