//! HTTP, HTTPS and SOCKS proxies. Each one here is on loopback, wants the login `me:p@ss`, and leads only to the lab.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::End::{Denied, Failed, Found};
use super::{Plain, Site};
use crate::support::lab::NODE_IP;

/// `admit` speaks the proxy's protocol, and says whether the login was right. Each connection is reported.
fn proxy(site: &Site, admit: fn(&mut TcpStream) -> io::Result<bool>) -> (SocketAddr, Receiver<()>) {
    let (listener, (used, uses)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let (address, lab) = (listener.local_addr().unwrap(), site.server.replace("https://", ""));
    let serve = move |mut client: TcpStream, lab: String| {
        if !admit(&mut client)? {
            return Ok(());
        }
        let mut server = TcpStream::connect(lab)?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to));
        let _ = io::copy(&mut client, &mut server);
        server.shutdown(std::net::Shutdown::Both)
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (lab, _) = (lab.clone(), used.send(()));
            std::thread::spawn(move || serve(client, lab));
        }
    });
    (address, uses)
}

pub(super) fn tunnel(site: &Site) -> (SocketAddr, Receiver<()>) {
    proxy(site, |client| {
        let head: Vec<String> =
            BufReader::new(&*client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let is_right = head.iter().any(|line| line.ends_with(&BASE64_STANDARD.encode("me:p@ss")));
        let status = if is_right { "200 OK" } else { "407 Proxy Authentication Required" };
        client.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).map(|()| is_right)
    })
}

/// RFC 1928 and RFC 1929.
fn socks(site: &Site) -> (SocketAddr, Receiver<()>) {
    const BY_PASSWORD: u8 = 2;
    fn read(client: &mut TcpStream, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        client.read_exact(&mut bytes).map(|()| bytes)
    }
    fn read_counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
        let length = read(client, 1)?[0];
        read(client, length.into())
    }
    proxy(site, |client| {
        read(client, 1)?;
        if !read_counted(client)?.contains(&BY_PASSWORD) {
            return client.write_all(&[5, 0xff]).map(|()| false);
        }
        client.write_all(&[5, BY_PASSWORD])?;
        read(client, 1)?;
        let is_right = [read_counted(client)?, read_counted(client)?] == [&b"me"[..], b"p@ss"];
        client.write_all(&[1, u8::from(!is_right)])?;
        if is_right {
            // A request to connect to an IPv4 address.
            read(client, 10)?;
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        }
        Ok(is_right)
    })
}

#[test]
#[ignore = "needs the lab"]
fn the_proxy_variables_mean_what_they_do_to_kubectl() {
    let site = Site::new();
    let (proxy, uses) = tunnel(&site);
    // With the wrong login, only a direct connection finds the pod.
    let (right, wrong) = (format!("me:p@ss@{proxy}"), format!("http://me:hunter2@{proxy}"));
    site.both(&format!("HTTPS_PROXY={right} https_proxy={wrong}"), "", Found);
    assert!(uses.try_iter().count() >= 2);
    let refused = site.both(&format!("https_proxy={wrong}"), "", Failed);
    assert!(!refused.says(&format!("through the proxy http://{proxy} (from https_proxy)")).stderr.contains("hunter2"));
    site.both(&format!("HTTP_PROXY={wrong}"), "", Found);
    for (exceptions, expected) in [
        (format!("NO_PROXY='a b, {NODE_IP} ,'"), Found),
        ("no_proxy='other,*'".to_owned(), Found),
        (format!("NO_PROXY={NODE_IP}/24"), Found),
        ("NO_PROXY=${SERVER#https://}".to_owned(), Found),
        (format!("NO_PROXY={NODE_IP}:1"), Failed),
        ("NO_PROXY=, no_proxy='*'".to_owned(), Failed),
    ] {
        site.both(&format!("HTTPS_PROXY={wrong} {exceptions}"), "", expected);
    }
    site.both(&format!("HTTP_PROXY={wrong}"), "-s http://${SERVER#https://}", Failed).says("(from HTTP_PROXY)");
    let plain = Plain::start();
    site.both(&format!("HTTPS_PROXY={wrong} HTTP_PROXY={wrong}"), &format!("-s {}", plain.url), Denied);

    site.shell(&format!("kubectl config set-cluster lab --proxy-url {wrong}")).exits(0);
    site.both(&format!("HTTPS_PROXY={right} NO_PROXY='*'"), "", Failed).says("the kubeconfig's proxy-url");
}

#[test]
#[ignore = "needs the lab"]
fn a_socks_proxy_gets_its_login() {
    let site = Site::new();
    let (proxy, uses) = socks(&site);
    for scheme in ["socks5", "socks5h"] {
        site.both(&format!("HTTPS_PROXY={scheme}://me:p%40ss@{proxy}"), "", Found);
        assert!(uses.try_iter().count() >= 2);
    }
    site.both(&format!("HTTPS_PROXY=socks5://{proxy}"), "", Failed);
    let refused = site.both(&format!("HTTPS_PROXY=socks5://me:hunter2@{proxy}"), "", Failed);
    assert!(!refused.says(&format!("through the proxy socks5://{proxy}")).stderr.contains("hunter2"));
}

#[test]
#[ignore = "needs the lab"]
fn an_https_proxy_is_checked_against_the_clusters_authority() {
    const TLS_IN_FRONT: &str = "
import asyncio, ssl
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def serve(reader, writer):
    inner_reader, inner_writer = await asyncio.open_connection('127.0.0.1', PORT)
    await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))
async def main():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain('leaf.crt', 'leaf.key')
    server = await asyncio.start_server(serve, '127.0.0.1', 0, ssl=tls)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())";
    let site = Site::new();
    let (inner, uses) = tunnel(&site);
    let (_proxy, port) = site.serve_tls(&TLS_IN_FRONT.replace("PORT", &inner.port().to_string()));
    let variable = format!("HTTPS_PROXY=https://me:p%40ss@127.0.0.1:{port}");
    site.both(&variable, "", Failed).says("through the proxy https://127.0.0.1");
    assert_eq!(uses.try_iter().count(), 0);
    site.shell("cat ca.crt own-ca.crt >both.crt").exits(0);
    site.both(&variable, "--certificate-authority both.crt", Found);
    assert!(uses.try_iter().count() >= 2);
}
