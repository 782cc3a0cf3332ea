await step("signed URLs", async () => {
  const page = "<script>alert(1)</script>";
  const form = (...names) => {
    const body = new FormData();
    names.forEach((name) => body.append("file", new Blob([page]), name));
    return { method: "POST", body };
  };
  const up = await box.uploadUrl("page.html", { useSignatureExpiration: 3600 });
  equal((await (await fetch(up, form("/tmp/elsewhere"))).json())[0].path, "/home/user/page.html");
  equal((await fetch(up, form("one", "two"))).status, 400);
  equal((await (await fetch(await box.uploadUrl(), form("named.txt"))).json())[0].path, "/home/user/named.txt");

  const down = await box.downloadUrl("page.html");
  const reply = await fetch(down);
  deepEqual([await reply.text(), reply.headers.get("content-type"), reply.headers.get("content-disposition")], [page, "application/octet-stream", "attachment; filename=page.html"]);
  equal(await (await fetch(down, { headers: { Range: "bytes=8-15" } })).text(), "alert(1)");

  const expired = await box.downloadUrl("page.html", { useSignatureExpiration: -10 });
  for (const address of [up, expired, down.replace("page.html", "named.txt"), down + "&username=root", expired.replace(/&signature_expiration=\d+/, "")]) {
    equal((await fetch(address)).status, 401, address);
  }
  equal((await fetch(down, form("page.html"))).status, 401);
  equal((await fetch(`${url}/files?path=page.html`, { headers: { "E2b-Sandbox-Id": box.sandboxId } })).status, 401);
});
